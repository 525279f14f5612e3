/* Follows a process's perf map and jitdump file, and gives an address a new site when its code is replaced.
 */
#include "hstack/symbolize/generated_code.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/perf_map.h"
#include "hstack/symbolize/resolve.h"
#include "jitdump.h"

#include <fnmatch.h>

/* The frames of one stack share a look at the files, and a missing perf map is looked for less often. */
#define UPDATE_INTERVAL (MILLISECOND / 2)
#define OPEN_INTERVAL (50 * MILLISECOND)

struct known_function {
    struct {
        uint64_t start, end;
        const char *name;
    } key;
    struct generated_function *function;
};

struct known_address {
    uint64_t key;
    struct site *site;
    struct generated_function *function;
    uint64_t version; /* of the lists, when it was last looked up */
};

struct generated_code {
    struct perf_map *perf_map;
    struct jitdump *jitdump;
    uint64_t version; /* goes up whenever either has changed */
    uint64_t update_at, open_at;
    unsigned searched_generation; /* of the maps in which no jitdump file was found, plus 1 */
    TABLE(struct known_function) functions;
    TABLE(struct known_address) addresses;
};

static struct generated_code *code_of(struct module *module)
{
    if (!module->generated)
        module->generated = NEW(struct generated_code, .version = 1);
    return module->generated;
}

void generated_code_free(struct generated_code *code)
{
    if (!code)
        return;
    perf_map_free(code->perf_map);
    jitdump_free(code->jitdump);
    VECTOR_FOR_EACH (row, &code->functions)
        free(row->function);
    TABLE_FREE(&code->functions);
    TABLE_FREE(&code->addresses);
    free(code);
}

/* A runtime maps its jitdump file as code, only so that a profiler learns of it. A child inherits its
 * parent's mapping, but not what the parent logs after the fork. */
static void find_jitdump(struct module *module, struct address_space *space)
{
    struct generated_code *code = module->generated;
    if (code->jitdump || code->searched_generation == space->generation + 1)
        return;
    code->searched_generation = space->generation + 1;
    AUTO_FREE char *own = text_format("*/jit-%d.dump", module->inner_pid ?: module->pid);
    VECTOR_FOR_EACH (mapping, &space->maps.list) {
        if (!mapping->executable || !text_ends_with(mapping->path, ".dump") || fnmatch(own, mapping->path, 0))
            continue;
        int fd = space->operations->refresh
                     ? space->operations->open_mapping(space, mapping, &(const char *){0})
                     : -1;
        if (fd < 0)
            fd = jit_file_open(module, module->root, mapping->path);
        if (fd >= 0) {
            code->jitdump = jitdump_new(module, fd);
            return;
        }
    }
}

static void update_perf_map(struct module *module, uint64_t now)
{
    struct generated_code *code = module->generated;
    code->version += code->perf_map && perf_map_update(code->perf_map);
    if ((code->perf_map && !perf_map_is_unlinked(code->perf_map)) || now < code->open_at)
        return;
    code->open_at = now + OPEN_INTERVAL;
    struct perf_map *found = perf_map_open(module);
    if (!found)
        return;
    perf_map_free(code->perf_map);
    code->perf_map = found;
    perf_map_update(found);
    code->version++;
}

static bool has_times(const struct generated_code *code, uint64_t time)
{
    return time != CODE_TIME_NOW && time != CODE_TIME_UNKNOWN && code->jitdump &&
           jitdump_has_clock(code->jitdump);
}

static void update(struct module *module, struct address_space *space, uint64_t time)
{
    struct generated_code *code = module->generated;
    uint64_t now = clock_now();
    find_jitdump(module, space);
    bool is_timed = has_times(code, time), is_due = now >= code->update_at;
    if (code->jitdump && (is_timed || is_due))
        code->version += jitdump_update(code->jitdump, is_timed ? time : UINT64_MAX);
    if (is_due) {
        update_perf_map(module, now);
        code->update_at = clock_now() + UPDATE_INTERVAL;
    }
}

/* The latest function at the address. Of a runtime that writes both files, the perf map is the more prompt,
 * and the jitdump has the times. */
static struct generated_function *find_function(struct generated_code *code, uint64_t address, bool is_now)
{
    if (code->perf_map && is_now && perf_map_unfinished(code->perf_map, address))
        return NULL;
    const struct range *listed =
        code->perf_map ? range_table_find(perf_map_functions(code->perf_map), address) : NULL;
    const struct range *dumped = code->jitdump && !(listed && is_now)
                                     ? range_table_find(jitdump_functions(code->jitdump), address)
                                     : NULL;
    const struct range *range = dumped ?: listed;
    if (!range)
        return NULL;
    struct known_function *row =
        TABLE_ROW(&code->functions, {range->start, range->end, text_intern(range->name)});
    if (!row->function)
        row->function = NEW(struct generated_function, range->start, range->end, row->key.name,
                            dumped ? dumped->name : NULL);
    return row->function;
}

static void name_site(struct site *site, const struct generated_function *function)
{
    site->locations = NEW(struct location, .function = symbol_display_name(function->name));
    site->location_count = 1;
    site->function_start = function->start;
}

struct site *generated_code_site(struct profile *profile, struct module *module, struct address_space *space,
                                 uint64_t address, uint64_t time)
{
    struct generated_code *code = code_of(module);
    update(module, space, time);
    struct known_address *known = TABLE_ROW(&code->addresses, address);
    if (known->version == code->version)
        return known->site;
    known->version = code->version;
    struct generated_function *function = find_function(code, address, time == CODE_TIME_NOW);
    if (!known->site)
        known->site = profile_site(profile, module, address);
    else if (function != known->function && known->site->location_count)
        known->site = site_replace(profile, known->site);
    known->function = function;

    /* A site without a name takes the first that comes: a runtime may list its code after it has run. */
    bool is_certain = function && (time == CODE_TIME_NOW || (function->dumped_name && has_times(code, time)));
    if (is_certain && !known->site->location_count)
        name_site(known->site, function);
    return known->site;
}

struct generated_function *generated_code_function(struct module *module, uint64_t address)
{
    const struct known_address *known = TABLE_FIND(&code_of(module)->addresses, address);
    return known ? known->function : NULL;
}

uint8_t *generated_code_bytes(struct module *module, struct address_space *space,
                              const struct generated_function *function)
{
    size_t size = function->end - function->start;
    AUTO_FREE uint8_t *bytes = xmalloc(size);
    bool is_read = address_space_read(space, function->start, bytes, size) ||
                   (function->dumped_name &&
                    jitdump_read_code(module->generated->jitdump, function->dumped_name, bytes, size));
    return is_read ? TAKE(bytes) : NULL;
}

/* `ranges` has the latest first. */
static const char *join_names(struct module *module, const range_list *ranges)
{
    const char *latest = ranges->items[0].name, *earlier = NULL;
    bool has_more = false;
    VECTOR_FOR_EACH (range, ranges) {
        if (strcmp(range->name, latest) == 0)
            continue;
        has_more |= earlier && strcmp(range->name, earlier);
        earlier = earlier ?: range->name;
    }
    if (!earlier)
        return symbol_display_name(latest);
    module_report(module, "A|B marks generated code at an address that has held both, at unknown times; "
                          "a jitdump file, with perf record -k mono, tells them apart");
    AUTO_FREE char *joined = text_format("%s|%s%s", symbol_display_name(latest), symbol_display_name(earlier),
                                         has_more ? "|..." : "");
    return text_intern(joined);
}

const char *generated_code_name(struct module *module, uint64_t address, uint64_t *start)
{
    struct generated_code *code = code_of(module);
    range_list ranges = {0};
    update_perf_map(module, clock_now());
    const struct range *unfinished = code->perf_map ? perf_map_unfinished(code->perf_map, address) : NULL;
    if (unfinished)
        VECTOR_PUSH(&ranges, *unfinished);
    if (code->perf_map)
        range_table_find_all(perf_map_functions(code->perf_map), address, &ranges);
    if (code->jitdump && !ranges.count) {
        code->version += jitdump_update(code->jitdump, UINT64_MAX);
        range_table_find_all(jitdump_functions(code->jitdump), address, &ranges);
    }
    const char *name = ranges.count ? join_names(module, &ranges) : NULL;
    if (name)
        *start = ranges.items[0].start;
    VECTOR_FREE(&ranges);
    return name;
}
