/* A profile's modules and their sites. */
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/model/profile.h"

#include <fnmatch.h>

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

/* ".so", perhaps with numbers after it, and with a version or a wheel's hash before it: "-2.17.so",
 * "-a34b3233.so.1.0.0". */
static bool is_library_ending(const char *ending)
{
    const char *suffix = strstr(ending, ".so");
    if (!suffix || suffix[3 + strspn(suffix + 3, ".0123456789")])
        return false;
    size_t length = suffix - ending;
    bool is_version = length > 3 && strspn(ending + 1, "-.0123456789") >= length;
    bool is_hash = length == 9 && strspn(ending + 1, "0123456789abcdef") == 8;
    return length == 0 || (ending[0] == '-' && (is_version || is_hash));
}

/* By name, not by folder: a packaged server's own libraries also live in /usr/lib. */
static bool is_system_library(const char *name)
{
    static const char stems[] =
        "ld libc libm libmvec libpthread libdl librt libresolv libgcc_s libstdc++ libc++ libc++abi libatomic "
        "libgomp libjemalloc libtcmalloc libtcmalloc_minimal libtcmalloc_and_profiler libtcmalloc_debug "
        "libtcmalloc_minimal_debug libmimalloc libmimalloc-secure libmimalloc-debug";
    static const char *const patterns[] = {"\\[vdso*]",        "ld-linux*.so.[0-9]", "ld-musl-*.so.1",
                                           "libc.musl-*.so.1", "libnss_*.so.2",      "libnss_*-2.[0-9]*.so"};
    for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    for (const char *stem = stems; *stem; stem += strspn(stem, " ")) {
        size_t length = strcspn(stem, " ");
        if (strncmp(name, stem, length) == 0 && is_library_ending(name + length))
            return true;
        stem += length;
    }
    return false;
}

struct module *profile_add_module(struct profile *profile, enum module_kind kind, const char *path)
{
    struct module *module =
        NEW(struct module, .id = profile->modules.count, .kind = kind, .path = text_intern(path));
    module->is_system = kind == MODULE_KERNEL || is_system_library(module_name(module));
    module->is_injected = fnmatch("jitted-[0-9]*-[0-9]*.so", module_name(module), 0) == 0;
    return *VECTOR_PUSH(&profile->modules, module);
}

static uint64_t hash_site(const struct module *module, uint64_t address)
{
    return hash_mix((uint64_t)module->id << 20, address);
}

static struct site *add_site(struct profile *profile, struct module *module, uint64_t address)
{
    struct site *site = NEW(struct site, .address = address, .module = module, .id = profile->sites.count);
    VECTOR_PUSH(&module->sites, site);
    return *VECTOR_PUSH(&profile->sites, site);
}

struct site *profile_site(struct profile *profile, struct module *module, uint64_t address)
{
    struct site **sites = profile->sites.items;
    size_t id = HASH_INDEX_FIND(&profile->site_index, hash_site(module, address), profile->sites.count, known,
                                sites[known]->address == address && sites[known]->module == module);
    return id < profile->sites.count ? sites[id] : add_site(profile, module, address);
}

struct site *site_replace(struct profile *profile, const struct site *old)
{
    hash_index_renumber(&profile->site_index, hash_site(old->module, old->address), old->id,
                        profile->sites.count);
    return add_site(profile, old->module, old->address);
}
