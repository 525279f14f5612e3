/* Counts the paths that short jobs take, and finds where another stack leaves them. */
#include "call_paths.h"

/* A path is rare if at most one in this many samples of short jobs takes it. */
enum { RARITY = 16 };

static const struct site *outer_site(const struct trace *trace, uint32_t depth)
{
    return trace->frames[trace->depth - 1 - depth].site;
}

static uint32_t common_depth(const struct trace *a, const struct trace *b)
{
    uint32_t depth = 0;
    while (depth < MIN(a->depth, b->depth) && outer_site(a, depth) == outer_site(b, depth))
        depth++;
    return depth;
}

/* The depth without the innermost user frame, whose address is any instruction and not a call. */
static uint32_t call_depth(const struct trace *trace)
{
    uint32_t inner = 0;
    while (inner < trace->depth && trace->frames[inner].site->module->kind == MODULE_KERNEL)
        inner++;
    return trace->depth - MIN(trace->depth, inner + 1);
}

/* Not a language's standard library, which may hold the whole event loop. */
static bool is_in_system_file(const struct site *site)
{
    return site->module->is_system && site->module->kind == MODULE_FILE;
}

bool trace_is_in_idle_call(const struct trace *trace, const struct trace *idle)
{
    uint32_t inner = 0;
    while (inner < idle->depth && is_in_system_file(idle->frames[inner].site))
        inner++;
    bool ends_in_call = inner < idle->depth && (inner || idle->frames->site->module->kind == MODULE_RUNTIME);
    uint32_t wanted = ends_in_call ? idle->depth - inner : call_depth(idle);
    return wanted && common_depth(trace, idle) >= wanted;
}

void call_paths_add_usual(struct call_paths *paths, const struct trace *trace, uint64_t samples)
{
    uint64_t hash = 1;
    for (uint32_t depth = 0; depth < trace->depth; depth++) {
        hash = hash_mix(hash, outer_site(trace, depth)->id + 1);
        TABLE_ROW(&paths->counts, hash)->samples += samples;
    }
    paths->usual_samples += trace->depth ? samples : 0;
}

void call_paths_free(struct call_paths *paths)
{
    TABLE_FREE(&paths->counts);
}

struct path_facts call_paths_classify(const struct call_paths *paths, const struct trace *trace)
{
    struct path_facts facts = {0};
    uint32_t shared = common_depth(trace, paths->idle), calls = call_depth(trace);
    bool are_whole = trace->end == TRACE_COMPLETE && paths->idle->end == TRACE_COMPLETE;
    if ((!shared && !are_whole) || shared >= calls)
        return facts;
    facts.branch = outer_site(trace, shared);
    uint64_t hash = 1;
    for (uint32_t depth = 0; depth < calls && !facts.rare_path; depth++) {
        hash = hash_mix(hash, outer_site(trace, depth)->id + 1);
        const struct path_count *path = depth >= shared ? TABLE_FIND(&paths->counts, hash) : NULL;
        if (depth >= shared && (!path || path->samples <= paths->usual_samples / RARITY))
            facts.rare_path = hash;
    }
    return facts;
}
