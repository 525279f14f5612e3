/* All that relies on how libdw works, and not only on its interface. Each function says why it is needed, and
 * what it assumes. tests/cli/elfutils.bats tries them on a newer elfutils than the system's. */
#pragma once

#include "hstack/dwarf/dwarf_file.h"

/* Why: libdw decompresses every section as it opens a file, which is most of the cost of a snapshot.
 * Assumes: it trusts SHF_COMPRESSED, keeps libelf's Elf_Data without copying it, and reads the bytes only
 * when asked about them. So it can be given an empty buffer, which is filled later. */
void libdw_mark_uncompressed(Elf_Scn *section, GElf_Shdr *header);
void libdw_set_section_bytes(struct debug_section *section, void *bytes, size_t size);

/* Why: libdw must not decompress a section that is not needed, nor follow .gnu_debugaltlink by itself.
 * The name of a package's index makes version 0.188 take the file for one without DWARF.
 * Assumes: it skips a section that has type SHT_NOBITS and no name. */
void libdw_hide_section(Elf_Scn *section, GElf_Shdr *header);

/* Why: libdw opens .dwo and .dwp files by paths that the target chose, and outside the target's root.
 * Assumes: it takes the folder for those paths from the Elf's descriptor, which this drops. */
void libdw_disable_file_search(Elf *elf);

/* The root DIE of the unit at `offset`, through a new handle that knows no other unit and that the caller
 * ends; or NULL.
 * Why: to reach a unit, libdw sets up every unit before it, and libc has thousands.
 * Assumes: it steps by unit_length alone. For one call, the first unit's length covers all up to `offset`. */
Dwarf *libdw_open_single_unit(struct dwarf_file *file, uint64_t offset, Dwarf_Die *root);

/* Whether the unit may refer to others, as after LTO or dwz.
 * Why: libdw follows such references by itself, so the whole of .debug_info must be loaded.
 * Assumes: it reads another unit only through DW_FORM_ref_addr or DW_FORM_ref_sig8. */
bool libdw_may_read_other_units(Dwarf_Die *root);

/* Links a skeleton unit to its split unit in the .dwo file `fd`, and gives that unit's root. `name` is the
 * skeleton's DW_AT_dwo_name.
 * Why: only libdw can link the two, and it opens whatever path `name` holds: a FIFO, a device, or a file
 * outside the target's container.
 * Assumes: it reads the name from the string section during dwarf_cu_info, and keeps no pointer into that
 * section. For one call, the section is replaced with one in which the name is /proc/self/fd/N. */
bool libdw_link_split_unit(struct dwarf_file *file, Dwarf_Die *skeleton, const char *name, int fd,
                           Dwarf_Die *split_root);

/* Why: libdw opens a .dwo file with a handle of its own, whose sections cannot be hidden.
 * Assumes: only .gnu_debugaltlink would make that handle open a further file. */
bool libdw_would_open_other_files(Elf *dwo);

/* The files of a unit's line table, or NULL. `length_field` is the table's unit_length.
 * Why: up to version 0.191, libdw decodes and sorts all rows to give the files.
 * Assumes: it parses the table on first use, from the section's bytes, which are a private mapping. For one
 * call, the table ends after its header. */
Dwarf_Files *libdw_read_file_table(Dwarf_Die *root, void *length_field, size_t width, uint64_t header_length);
