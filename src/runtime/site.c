/* Makes the modules and the sites for frames of another language. */
#include "hstack/runtime/runtime.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

/* A process has one pair of modules, however many code maps it is seen through. */
static struct module *find_module(const struct runtime *runtime, bool is_system)
{
    struct profile *profile = code_map_profile(runtime->map);
    const struct address_space *space = code_map_space(runtime->map);
    AUTO_FREE char *name = text_format(is_system ? "%s library" : "%s", runtime->type->name);
    const char *path = text_intern(name);
    VECTOR_FOR_EACH (known, &profile->modules)
        if ((*known)->kind == MODULE_RUNTIME && (*known)->pid == space->pid && (*known)->path == path)
            return *known;
    struct module *module = profile_add_module(profile, MODULE_RUNTIME, path);
    module->is_system = is_system;
    module->root = space->root;
    module->pid = space->pid;
    module->inner_pid = space->inner_pid;
    return module;
}

struct site *runtime_site(struct runtime *runtime, const struct location *location, bool is_system)
{
    struct module **module = &runtime->own_modules[is_system];
    if (!*module)
        *module = find_module(runtime, is_system);
    /* The address only tells sites apart: it is a hash of the location, or the next free number. */
    for (uint64_t address = hash_words(location, sizeof *location) >> 32;; address++) {
        struct site *site = profile_site(code_map_profile(runtime->map), *module, address);
        if (!site->location_count) {
            site->locations = xmemdup(location, sizeof *location, sizeof *location);
            site->location_count = 1;
        }
        if (memcmp(site->locations, location, sizeof *location) == 0)
            return site;
    }
}
