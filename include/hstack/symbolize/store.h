/* The images of a profile's modules. One file is opened once, however many processes map it. */
#pragma once

#include "hstack/elf/image.h"
#include "hstack/model/profile.h"
#include "hstack/symbolize/debug_search.h"

struct image_store;

/* The profile and the search must outlive the store, and the store every use of a module's image. */
struct image_store *image_store_new(struct profile *profile, const struct debug_search *search);
void image_store_free(struct image_store *store);

struct profile *image_store_profile(const struct image_store *store);
const struct debug_search *image_store_search(const struct image_store *store);

/* The module of a file mapping. It has no image if neither the file nor its memory can be read. */
struct module *image_store_module(struct image_store *store, struct address_space *space,
                                  const struct mapping *mapping);

/* The module of every kernel address. */
struct module *image_store_kernel(struct image_store *store);

/* Gives a module that came from a recording its image: the file, or a debug file, behind `fd`, which this
 * takes over. False unless the build ids are the same. */
bool image_store_attach(struct image_store *store, struct module *module, int fd);
