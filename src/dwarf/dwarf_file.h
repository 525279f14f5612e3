/* One file's DWARF. libdw would inflate every compressed section on opening it, which is most of the cost of
 * a snapshot. Here it is handed empty room instead, and a section must be filled before libdw reads it. */
#pragma once

#include "hstack/elf/image.h"

#include <elfutils/libdw.h>

enum dwarf_section {
    /* These are chains of units that each start with their length. */
    SECTION_INFO,
    SECTION_LINE,
    SECTION_LOCLISTS,

    SECTION_LOC,
    SECTION_ARANGES,
    SECTION_FRAME,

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

struct packed_section {
    Elf_Data *data, *raw; /* libdw reads one or the other, by its version; NULL if there is no such section */
    size_t filled;
    uint64_t whole_units;  /* in a chain: the units that end by here are filled */
    const uint8_t *packed; /* NULL if it is not compressed */
    size_t packed_size;
    uint32_t method;
};

struct dwarf_file {
    struct module *module; /* hears of damage */
    Elf *elf;
    Dwarf *dwarf;
    struct packed_section sections[SECTION_COUNT];
    bool is_damaged;
};

/* NULL if the image has no DWARF. The image must outlive the result. */
struct dwarf_file *dwarf_file_open(const struct image *image, struct module *module);
void dwarf_file_close(struct dwarf_file *file);

/* Fills, on two threads, what reading units will need. `reach` is how far into .debug_info that is expected
 * to go, from 0 to 1. */
void dwarf_file_fill_ahead(struct dwarf_file *file, double reach);

/* Each is false once the file has proved damaged. A section that is absent needs no filling. */
bool dwarf_file_fill(struct dwarf_file *file, enum dwarf_section section);
bool dwarf_file_fill_from(struct dwarf_file *file, enum dwarf_section first);

/* Fills a chain at least to the end of the unit that holds `offset`. */
bool dwarf_file_fill_through(struct dwarf_file *file, enum dwarf_section section, uint64_t offset);

/* The root of the unit at `offset`, whose sections must be filled. */
bool dwarf_file_root(struct dwarf_file *file, uint64_t offset, Dwarf_Die *root);

/* The same through a new handle, which knows no other unit, and which the caller ends; or NULL. */
Dwarf *dwarf_file_lone_root(struct dwarf_file *file, uint64_t offset, Dwarf_Die *root);

size_t dwarf_file_size(const struct dwarf_file *file, enum dwarf_section section);
bool dwarf_file_is_filled(const struct dwarf_file *file, enum dwarf_section section);

/* Changes what libdw takes for the section's content. */
void section_redirect(struct packed_section *section, void *bytes, size_t size);

/* Reads the length that starts a unit at `*offset`, and moves past it. False unless it lies below `size`. */
bool dwarf_read_length(const uint8_t *bytes, size_t size, uint64_t *offset, uint64_t *length, size_t *width);
