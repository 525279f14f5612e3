/* Finds the runtime of a process among its mapped files. */
#include "hstack/runtime/runtime.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "unsupported.h"

/* The first that opens is the runtime of the process. */
#define RUNTIME_TABLE(ROW) ROW(cpython_runtime) ROW(hotspot_runtime) ROW(go_runtime_type)

#define DECLARE(type) extern const struct runtime_type type;
#define ADDRESS(type) &(type),
RUNTIME_TABLE(DECLARE)
static const struct runtime_type *const types[] = {RUNTIME_TABLE(ADDRESS) NULL};

struct runtime_search {
    struct code_map_attachment attachment;
    unsigned generation; /* of the maps that were searched */
    struct runtime *runtime;
};

static void close_runtime(struct runtime_search *search)
{
    struct runtime *runtime = TAKE(search->runtime);
    if (runtime)
        runtime->type->close(runtime);
}

static void release(struct code_map_attachment *attachment)
{
    AUTO_FREE struct runtime_search *search = CONTAINER_OF(attachment, struct runtime_search, attachment);
    close_runtime(search);
}

static struct runtime *open_at(struct code_map *map, const struct runtime_type *type, uint64_t address)
{
    const struct code_region *found = code_map_region(map, address);
    if (!found || !found->module->image || !image_is_intact(found->module->image))
        return NULL;
    struct code_region code = *found;
    struct runtime *runtime = type->open(map, &code);
    if (runtime)
        *runtime = (struct runtime){type, map, code};
    return runtime;
}

/* Only the program and the libraries with a telling name are opened, so a native process costs no more. */
static struct runtime *find_runtime(struct code_map *map)
{
    const struct maps *maps = &code_map_space(map)->maps;
    bool is_program = true;
    struct runtime *host = NULL;
    for (size_t i = 0; i < maps->list.count; i++) {
        struct mapping mapping = maps->list.items[i];
        if (!mapping.executable || mapping.path[0] != '/')
            continue;
        const char *name = basename(mapping.path);
        for (const struct runtime_type *const *type = types; *type; type++) {
            bool may_hold =
                is_program || ((*type)->file_prefix && text_starts_with(name, (*type)->file_prefix));
            struct runtime *runtime = may_hold ? open_at(map, *type, mapping.start) : NULL;
            if (runtime && host)
                host->type->close(host);
            if (runtime && !(*type)->gives_way)
                return runtime;
            host = runtime ?: host;
        }
        unsupported_note(code_map_profile(map), code_map_space(map), name);
        is_program = false;
    }
    return host;
}

static bool is_still_mapped(const struct runtime *runtime)
{
    const struct mapping *mapping = maps_find(&code_map_space(runtime->map)->maps, runtime->code.start);
    const struct code_region *now =
        mapping && mapping->executable ? code_map_region(runtime->map, runtime->code.start) : NULL;
    return now && now->module == runtime->code.module && now->bias == runtime->code.bias;
}

struct runtime *runtime_of(struct code_map *map)
{
    const struct address_space *space = code_map_space(map);
    struct code_map_attachment **slot = code_map_attachment(map);
    if (!*slot)
        *slot = &NEW(struct runtime_search, {release}, space->generation - 1)->attachment;
    struct runtime_search *search = CONTAINER_OF(*slot, struct runtime_search, attachment);
    if (search->generation == space->generation)
        return search->runtime;

    search->generation = space->generation;
    if (search->runtime && !is_still_mapped(search->runtime))
        close_runtime(search);
    const struct debug_search *options = image_store_search(code_map_store(map));
    if (!search->runtime && space->operations->read && !(options && options->native_only))
        search->runtime = find_runtime(map);
    return search->runtime;
}

const char *runtime_thread_name(struct code_map *map, pid_t tid)
{
    struct runtime *runtime = runtime_of(map);
    return runtime && runtime->type->thread_name ? runtime->type->thread_name(runtime, tid) : NULL;
}
