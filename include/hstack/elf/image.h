/* One ELF file. Addresses are the file's own, before any load bias. */
#pragma once

#include "hstack/arch/arch.h"
#include "hstack/model/address_space.h"
#include "hstack/model/code.h"

#include <gelf.h>
#include <sys/stat.h>

struct image {
    struct module *module;
    const struct debug_search *search;
    Elf *elf;
    const struct arch *arch; /* NULL if foreign */
    struct build_id build_id;
    VECTOR(GElf_Phdr) segments;

    int fd;             /* -1 for an image that was copied from memory */
    struct stat status; /* of the file, when it was opened */
    void *copy;         /* that copy: loaded segments only, and section headers only for the vdso */
    uint64_t copy_bias; /* the loader may have added this to the pointers in its PT_DYNAMIC */

    /* Each is made on first use. */
    struct unwind_table *unwind_table;
    struct debug_info *debug_info;
};

/* Takes over `fd`. NULL if it is no ELF file. */
struct image *image_open(int fd);

/* From the memory of a process that has the file's first page at `base`. */
struct image *image_copy(struct address_space *space, uint64_t base);

void image_close(struct image *image);

/* False once the file has been overwritten in place: nothing more may be read from it then. */
bool image_is_intact(const struct image *image);

/* The file's bytes from `address` to the end of their segment, or NULL. */
const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t *size);

const GElf_Phdr *image_segment(const struct image *image, uint32_t type);

/* For any ELF file, a debug file too. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);
