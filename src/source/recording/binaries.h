/* Links a recording's modules to the binaries and debug files on this machine. */
#pragma once

#include "hstack/source/saved.h"

struct binaries;

/* `fd` is the recording, whose owner's rights limit the files that it may open. */
struct error *binaries_open(struct profile *profile, struct image_store *store, int fd,
                            const struct saved_options *options, struct binaries **out);
void binaries_free(struct binaries *binaries);

/* Gives the module a target root, and its binary if that is needed. `had_own_root`: it ran in a container. */
void binaries_add_module(struct binaries *binaries, struct module *module, uid_t user, bool had_own_root);

/* Replaces the site's locations if the files that the user named give a name or a line that it lacks. */
bool binaries_improve_site(struct binaries *binaries, struct site *site);

/* For a site whose writer was killed before naming it: from this machine's files, or as unknown. */
void binaries_name_site(struct binaries *binaries, struct site *site);

/* An error if --exe turned out to be none of the modules. */
struct error *binaries_check_exe(const struct binaries *binaries);
