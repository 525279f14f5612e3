/* Loads an optional library with dlopen. */
#include "hstack/base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

const bool build_is_static = false;

struct error *library_load(const char *soname, const char *package, const struct library_symbol *symbols,
                           size_t count)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return error_new(ENOENT, "cannot load %s. Install the package %s.", soname, package);
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return error_new(ENOENT, "%s lacks %s. Install a newer %s.", soname, symbols[i].name, package);
        memcpy(symbols[i].slot, &address, sizeof address);
    }
    return NULL;
}
