/* From the name of a symbol to the name in its source. Each function gives a new string, or NULL. */
#pragma once

/* C++, Rust, D, OCaml, and Fortran's module procedures, without parameter lists. Time and stack are bounded:
 * a name that needs more stays as it is. */
char *demangle(const char *name);

/* GNAT's names can pass for C's, so the caller must know that this is Ada. */
char *demangle_ada(const char *name);
