/* What an image's symbol tables and debug files tell the unwinder and the analysis of waits. Each call loads
 * only what it needs: none of them decompresses .debug_info. */
#pragma once

#include "hstack/dwarf/cfi_row.h"
#include "hstack/elf/image.h"
#include "hstack/elf/symbol.h"
#include "hstack/symbolize/debug_search.h"

/* The function, or the variable, that covers `address`: never merely the nearest one. */
bool image_find_function(struct image *image, uint64_t address, struct symbol *symbol);
bool image_find_variable(struct image *image, uint64_t address, struct symbol *symbol);

/* Where that function starts and ends, by its symbol or else by the unwind table. */
bool image_function_bounds(struct image *image, uint64_t address, uint64_t *start, uint64_t *end);

enum name_search image_function_address(struct image *image, const char *name, uint64_t *address);

/* .debug_frame, from the file or its debug file; or NULL. */
Dwarf_CFI *image_debug_frame(struct image *image);

/* The row for `address` from .eh_frame, or else from .debug_frame. */
bool image_cfi_row(struct image *image, uint64_t address, struct cfi_row *row);

/* Go code, from .gopclntab: how far sp is below its value at the function's entry, and whether the function
 * is one at which Go's stacks begin (runtime.goexit, runtime.mstart and so on). */
bool image_go_frame(struct image *image, uint64_t address, uint64_t *sp_distance, bool *outermost);
bool image_is_go_code(struct image *image, uint64_t address);

/* The same for a function that may switch stacks, for which image_go_frame is false. */
bool image_go_switch(struct image *image, uint64_t address, uint64_t *sp_distance, struct symbol *function);

/* For a module whose own file is missing: a debug file with its build id, open for reading; or -1. */
int debug_file_open_for_module(struct module *module, const struct debug_search *search);
