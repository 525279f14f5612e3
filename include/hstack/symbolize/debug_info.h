/* What an image's symbol tables and debug files tell the unwinder and the analysis of waits. Each call loads
 * only what it needs: none of them inflates .debug_info. */
#pragma once

#include "hstack/elf/image.h"
#include "hstack/symbolize/debug_search.h"

#include <elfutils/libdw.h>

struct symbol {
    const char *name; /* as in the file, without any @VERSION */
    uint64_t address, size;
};

/* The function, or the variable, that covers `address`: never merely the nearest one. */
bool image_find_function(struct image *image, uint64_t address, struct symbol *symbol);
bool image_find_variable(struct image *image, uint64_t address, struct symbol *symbol);

/* Uncertain: several functions have the name, or the loader chooses among some. */
enum name_search { NAME_ABSENT, NAME_UNCERTAIN, NAME_FOUND };
enum name_search image_function_address(struct image *image, const char *name, uint64_t *address);

/* .debug_frame, from the file or its debug file; or NULL. */
Dwarf_CFI *image_debug_frame(struct image *image);

/* Go code, from .gopclntab: how far sp is below its value at the function's entry, and whether the function
 * is one at which Go's stacks begin (runtime.goexit, runtime.mstart and their like). */
bool image_go_frame(struct image *image, uint64_t address, uint64_t *sp_distance, bool *outermost);
bool image_is_go_code(struct image *image, uint64_t address);

/* For a module whose own file is not at hand: a debug file with its build id, open for reading; or -1. */
int debug_file_open_for_module(struct module *module, const struct debug_search *search);

void debug_info_free(struct debug_info *info);
