/* From an address in a compiled method to the methods that are inlined there, and their lines. */
#pragma once

#include "java_code.h"

typedef VECTOR(struct site *) java_site_list;

/* The site of a method's bytecode, or NULL if there is no method at that address. */
struct site *java_method_site(struct java_code *code, uint64_t address, uint32_t bci);

/* Whether a call of Java or of the VM returns to `pc`. */
bool scopes_have_record(struct java_code *code, struct code_blob *blob, uint64_t pc);

/* Appends at least one site, innermost first; or gives false. */
bool scopes_find(struct java_code *code, struct code_blob *blob, uint64_t pc, bool is_interrupted,
                 java_site_list *sites);
