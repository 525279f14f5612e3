/* Changes the abbreviations that libdw would misread. Call these before any unit is read.
 * Assumes: libdw reads abbreviations and unit headers only when asked about a unit, from private mappings. */
#pragma once

#include "hstack/dwarf/dwarf_file.h"

/* Changes each DW_FORM_ref_sup4 to DW_FORM_GNU_ref_alt, which means the same.
 * Why: libdw 0.188 looks for the target of the first in the wrong file, and finds some other entry. */
void abbrev_replace_sup_forms(struct dwarf_file *file);

/* Marks the skeleton units of DWARF 4 as having no children.
 * Why: LLVM may copy inlined calls into one, and libdw then takes it for the split unit, which has no lines.
 */
void abbrev_empty_skeletons(struct dwarf_file *file);
