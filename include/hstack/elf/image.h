/* One ELF file. Addresses are the file's own, before any load bias. */
#pragma once

#include "hstack/arch/arch.h"
#include "hstack/model/address_space.h"
#include "hstack/model/code.h"

#include <gelf.h>
#include <sys/stat.h>

/* What libelf reads an archive's member from. */
struct elf_view {
    void *bytes;
    size_t size;
};

struct image {
    struct module *module;
    const struct debug_search *search;
    Elf *elf;
    const struct arch *arch; /* NULL for an instruction set that this build does not know */
    struct build_id build_id;
    VECTOR(GElf_Phdr) segments;

    int fd;          /* -1 for an image that was copied from memory */
    uint64_t offset; /* where it starts in that file; 0 unless that is an archive */
    struct elf_view view;
    struct stat status; /* of the file, when it was opened */
    void *copy;         /* that copy: the PT_LOAD segments. Only the vdso keeps its section headers */
    uint64_t copy_bias; /* the loader may have added this to the pointers in its PT_DYNAMIC */

    VECTOR(struct image_cache) caches;
};

/* Data that a higher layer derives from an image, and that lives as long as the image. */
struct image_cache_type {
    size_t size;
    void (*release)(void *data); /* frees what the data points to, but not the data itself */
};

/* The image's data of this type. It is all zeros at first. */
void *image_cache(struct image *image, const struct image_cache_type *type);

/* Takes over `fd`. NULL if it is not an ELF file. */
struct image *image_open(int fd);
struct image *image_open_at(int fd, uint64_t offset);

/* An image of only the first page at `offset`, for its segments; or NULL. */
struct image *image_read_headers(int fd, uint64_t offset);

/* A handle on a private, writable mapping of the file from `offset` on. Free the view after elf_end. */
Elf *elf_begin_at(int fd, uint64_t offset, struct elf_view *view);
void elf_view_free(struct elf_view *view);

/* Copies the file from the memory of a process that has the file's first page at `base`. */
struct image *image_copy(struct address_space *space, uint64_t base);

void image_close(struct image *image);

/* False once the file has been overwritten in place: nothing more may be read from it then. */
bool image_is_intact(const struct image *image);

/* The file's bytes from `address` to the end of their segment, or NULL. */
const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t *size);

/* The first program header of this type, or NULL. */
const GElf_Phdr *image_segment(const struct image *image, uint32_t type);

/* Whether `mapping`, of the image's file, has a part of this PT_LOAD segment. If so, gives the load bias. */
bool image_segment_is_mapped(const struct image *image, const GElf_Phdr *segment,
                             const struct mapping *mapping, uint64_t *bias);

/* The section with this name, and its header; or NULL. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Whether a compressed section claims a size that is too large to be genuine. */
static inline bool elf_is_decompression_bomb(uint64_t compressed_size, uint64_t size)
{
    return size > (UINT64_C(64) << 20) + 64 * compressed_size;
}
