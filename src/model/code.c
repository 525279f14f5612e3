/* A profile's modules and their sites. */
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/model/profile.h"

const char *module_name(const struct module *module)
{
    return basename(module->path);
}

void module_report(struct module *module, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    if (module && !module->problem)
        module->problem = text_intern(text);
}

/* By name, not by folder: a packaged server's own libraries also live in /usr/lib. */
static bool is_system_library(const char *name)
{
    static const char *const prefixes[] = {
        "[vdso",     "ld-linux",  "ld-musl",     "ld-2.",       "libc.so",     "libc-2.",
        "libc.musl", "libm.so",   "libm-2.",     "libmvec",     "libpthread",  "libdl",
        "librt",     "libresolv", "libnss_",     "libgcc_s",    "libstdc++",   "libc++",
        "libatomic", "libgomp",   "libjemalloc", "libtcmalloc", "libmimalloc",
    };
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

struct module *profile_add_module(struct profile *profile, enum module_kind kind, const char *path)
{
    struct module *module =
        NEW(struct module, .id = profile->modules.count, .kind = kind, .path = text_intern(path));
    module->is_system = kind == MODULE_KERNEL || is_system_library(module_name(module));
    return *VECTOR_PUSH(&profile->modules, module);
}

struct site *profile_site(struct profile *profile, struct module *module, uint64_t address)
{
    struct site **sites = profile->sites.items;
    size_t id = HASH_INDEX_FIND(&profile->site_index, hash_mix((uint64_t)module->id << 20, address),
                                profile->sites.count, known,
                                sites[known]->address == address && sites[known]->module == module);
    if (id < profile->sites.count)
        return sites[id];
    struct site *site = NEW(struct site, .address = address, .module = module, .id = id);
    VECTOR_PUSH(&module->sites, site);
    return *VECTOR_PUSH(&profile->sites, site);
}
