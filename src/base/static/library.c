/* Takes the place of base/library.c in the static build, where the optional libraries are linked in. */
#include "hstack/base/library.h"

#include "hstack/base/memory.h"

#include <errno.h>

const bool build_is_static = true;

/* Only the addresses are needed. Each caller has the types. */
#define FUNCTION(name) void name(void);
#include "library_symbols.inc"
#undef FUNCTION

static const struct linked_function {
    const char *name;
    void (*address)(void);
} linked_functions[] = {
#define FUNCTION(name) {#name, name},
#include "library_symbols.inc"
};

static const struct linked_function *find_function(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(linked_functions); i++)
        if (strcmp(linked_functions[i].name, name) == 0)
            return &linked_functions[i];
    return NULL;
}

struct error *library_load(const char *soname, const char *package, const struct library_symbol *symbols,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct linked_function *function = find_function(symbols[i].name);
        if (!function)
            return error_new(ENOENT, "the static build cannot load %s. Use the ordinary build, with %s.",
                             soname, package);
        memcpy(symbols[i].slot, &function->address, sizeof function->address);
    }
    return NULL;
}
