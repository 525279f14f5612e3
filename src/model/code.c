/* A profile's modules and their sites. */
#include "hstack/base/text.h"
#include "hstack/model/profile.h"

const char *module_name(const struct module *module)
{
    return basename(module->path);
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

/* Open addressing rather than uthash: the unwinder comes here for every frame. */
static struct site **slot_of(const struct site_table *table, uint64_t address)
{
    size_t mask = table->capacity - 1;
    size_t index = (address * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & mask;
    while (table->slots[index] && table->slots[index]->address != address)
        index = (index + 1) & mask;
    return &table->slots[index];
}

static void grow(struct site_table *table)
{
    struct site_table old = *table;
    table->capacity = MAX(2 * old.capacity, 16);
    table->slots = xcalloc(table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_of(table, old.slots[i]->address) = old.slots[i];
    free(old.slots);
}

struct site *profile_site(struct profile *profile, struct module *module, uint64_t address)
{
    if (2 * module->sites.count >= module->sites.capacity)
        grow(&module->sites);
    struct site **slot = slot_of(&module->sites, address);
    if (!*slot) {
        *slot = NEW(struct site, .address = address, .module = module, .id = profile->sites.count);
        module->sites.count++;
        VECTOR_PUSH(&profile->sites, *slot);
    }
    return *slot;
}
