/* One file's DWARF sections, decompressed on demand. A section must be loaded before libdw reads it. */
#pragma once

#include "hstack/elf/image.h"

#include <elfutils/libdw.h>

enum dwarf_section {
    /* These hold a series of units, each of which starts with its length. */
    SECTION_INFO,
    SECTION_LINE,
    SECTION_LOCLISTS,

    SECTION_LOC,
    SECTION_ARANGES,
    SECTION_FRAME,
    SECTION_CU_INDEX,

    /* Reading any unit needs these. */
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_LINE_STR,
    SECTION_STR_OFFSETS,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_TYPES,
    SECTION_COUNT
};

struct debug_section {
    Elf_Data *data, *raw;      /* from elf_getdata and elf_rawdata; NULL if there is no such section */
    size_t loaded;             /* how many bytes from its start may be read */
    uint64_t whole_units;      /* the units that end by this offset are loaded */
    const uint8_t *compressed; /* NULL if it is not compressed */
    size_t compressed_size;
    uint32_t method; /* ELFCOMPRESS_ZLIB or ELFCOMPRESS_ZSTD */
    bool has_own_buffer;
};

struct dwarf_file {
    struct module *module; /* damage is reported to it; may be NULL */
    Elf *elf;
    struct elf_view view;
    Dwarf *dwarf;
    struct debug_section sections[SECTION_COUNT];
    struct preload *preload; /* while one is under way */
    bool is_damaged;
};

/* NULL if the image has no DWARF. The image must outlive the result. */
struct dwarf_file *dwarf_file_open(const struct image *image, struct module *module);
void dwarf_file_close(struct dwarf_file *file);

/* Starts to load what reading units will need, on another thread. The first call that needs a section helps
 * with the rest, and waits. `fraction` is the part of .debug_info that is expected to be read, from 0 to 1.
 */
bool dwarf_file_can_preload(const struct dwarf_file *file);
void dwarf_file_preload(struct dwarf_file *file, double fraction);

/* Each is false once the file has proved damaged. A section that is absent counts as loaded. */
bool dwarf_file_load(struct dwarf_file *file, enum dwarf_section section);
bool dwarf_file_load_from(struct dwarf_file *file, enum dwarf_section first);

/* Loads a section of units at least to the end of the unit that holds `offset`. */
bool dwarf_file_load_through(struct dwarf_file *file, enum dwarf_section section, uint64_t offset);

/* Gives a section that the file has a copy of these bytes as its content. */
void dwarf_file_replace(struct dwarf_file *file, enum dwarf_section section, const void *bytes, size_t size);

/* Without ".debug_". */
const char *dwarf_section_name(enum dwarf_section section);

size_t dwarf_file_size(const struct dwarf_file *file, enum dwarf_section section);
bool dwarf_file_is_loaded(struct dwarf_file *file, enum dwarf_section section);

/* Reads the length that starts a unit at `*offset`, and moves past it. False unless it lies below `size`. */
bool dwarf_read_length(const uint8_t *bytes, size_t size, uint64_t *offset, uint64_t *length, size_t *width);
