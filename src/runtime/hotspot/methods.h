/* The name, the source file and the lines of Java methods, cached by the address of their Method. */
#pragma once

#include "classes.h"
#include "hstack/model/code.h"
#include "source_folders.h"

struct java_line {
    uint32_t bci, line;
};

struct java_method {
    uint64_t key;
    uint64_t read_at;
    struct location location; /* without a line */
    bool is_system;
    uint64_t code, code_size; /* its bytecode; a native method has none */
    VECTOR(struct java_line) lines;
};

/* All zeros is a valid initial value. */
struct java_methods {
    TABLE(struct java_method) known;
    struct java_sources sources;
};

/* NULL if there is no method at `address`. Valid until the next call. Classes can be unloaded, so the
 * method is read again if that was last done long before `time`. */
const struct java_method *java_method_find(const struct jvm *jvm, struct java_methods *methods,
                                           uint64_t address, uint64_t time);
void java_methods_free(struct java_methods *methods);

/* The line of the bytecode at this index, or 0. */
uint32_t java_method_line(const struct java_method *method, uint32_t bci);
