/* Tells the interpreter's own native frames from those of extensions and of a program that embeds it. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/runtime/runtime.h"

enum frame_role {
    ROLE_OTHER = 1,
    ROLE_INTERPRETER,
    ROLE_EVALUATOR, /* _PyEval_EvalFrameDefault */
};

struct site_role {
    const struct site *key;
    enum frame_role role;
};

struct interpreter_code {
    struct module *module;
    bool is_shared_with_program; /* the file has other code too, as the interpreter is linked into it */
    struct symbol evaluator;     /* by its address in the file; all zeros if no symbol tells */
    TABLE(struct site_role) roles;
};

/* Marks a file that holds only the interpreter as system code. */
struct interpreter_code interpreter_code_find(const struct code_region *code);
void interpreter_code_free(struct interpreter_code *code);

/* Marks the extensions of the standard library as system code too, as it meets them. */
enum frame_role interpreter_code_role(struct interpreter_code *code, const struct site *site);
