/* Counts the paths through DWARF's tail call sites, as gdb does. A jump whose target is unknown could lead
 * anywhere, so it makes the result uncertain. */
#include "tail_calls.h"

#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/dwarf_cache.h"

enum { MOST_STEPS = 2000, MOST_IMAGES = 16 };

struct chain_search {
    struct image *images[MOST_IMAGES]; /* where a name that a file does not define is looked for */
    size_t image_count;
    struct call_site *path[MOST_TAIL_CALLS];
    size_t steps, chain_count;
    struct tail_call_chain *chain;
};

static bool is_same(struct code_point a, struct code_point b)
{
    return a.image == b.image && a.address == b.address;
}

static void add_image(struct chain_search *search, struct image *image)
{
    for (size_t i = 0; i < search->image_count; i++)
        if (search->images[i] == image)
            return;
    if (image && search->image_count < MOST_IMAGES)
        search->images[search->image_count++] = image;
}

static struct chain_search search_begin(const struct trace *trace, struct tail_call_chain *chain)
{
    enum { FRAMES_AT_EACH_END = 64 };
    struct chain_search search = {.chain = chain};
    add_image(&search, chain->callee.image);
    for (size_t depth = trace->depth, i = 0; i < MIN(depth, FRAMES_AT_EACH_END); i++) {
        add_image(&search, trace->frames[i].site->module->image);
        add_image(&search, trace->frames[depth - 1 - i].site->module->image);
    }
    return search;
}

/* The target of a direct call. */
static struct code_point direct_target(const struct chain_search *search, const struct call_site *call)
{
    struct code_point target = {call->function->image, call->target};
    enum name_search result = call->target ? NAME_FOUND : NAME_UNCERTAIN;
    if (call->target_name)
        result = image_function_address(target.image, call->target_name, &target.address);
    for (size_t i = 0; result == NAME_ABSENT && i < search->image_count; i++)
        if (search->images[i] != call->function->image)
            result =
                image_function_address(target.image = search->images[i], call->target_name, &target.address);
    return result == NAME_FOUND ? target : (struct code_point){0};
}

static bool is_on_path(const struct chain_search *search, const struct call_site *call, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (search->path[i] == call)
            return true;
    return false;
}

/* Counts the chains that start in a function. False if they cannot be counted. */
static bool count_chains(struct chain_search *search, struct code_point from, size_t length)
{
    struct subprogram *function = from.image ? image_subprogram(from.image, from.address) : NULL;
    if (!function || function->entry != from.address || !function->lists_all_tail_calls)
        return false;
    subprogram_read_calls(function);
    VECTOR_FOR_EACH (call, &function->calls) {
        if (!call->is_tail || is_on_path(search, call, length))
            continue;
        if (length == MOST_TAIL_CALLS || ++search->steps > MOST_STEPS)
            return false;
        search->path[length] = call;
        struct code_point target = direct_target(search, call);
        if (is_same(target, search->chain->callee)) {
            search->chain_count++;
            search->chain->length = length + 1;
            memcpy(search->chain->tail_calls, search->path, sizeof search->path);
        } else if (!count_chains(search, target, length + 1)) {
            return false;
        }
    }
    return true;
}

const struct tail_call_chain *tail_call_chain_find(const struct trace *trace, struct call_site *call,
                                                   struct code_point indirect_target,
                                                   struct code_point callee)
{
    bool is_indirect = call->target_expression.count;
    if (!call->chain)
        call->chain = NEW(struct tail_call_chain, 0);
    struct tail_call_chain *chain = call->chain;
    if (!is_same(chain->callee, callee) || (is_indirect && !is_same(chain->target, indirect_target))) {
        *chain = (struct tail_call_chain){.callee = callee};
        struct chain_search search = search_begin(trace, chain);
        chain->target = is_indirect ? indirect_target : direct_target(&search, call);
        chain->is_certain = is_same(chain->target, callee) ||
                            (count_chains(&search, chain->target, 0) && search.chain_count == 1);
    }
    return chain->is_certain ? chain : NULL;
}

bool subprogram_may_reenter(const struct trace *trace, struct subprogram *function)
{
    if (function->reentry == REENTRY_UNCHECKED) {
        struct tail_call_chain loop = {.callee = {function->image, function->entry}};
        struct chain_search search = search_begin(trace, &loop);
        bool is_safe = count_chains(&search, loop.callee, 0) && search.chain_count == 0;
        function->reentry = is_safe ? REENTRY_IMPOSSIBLE : REENTRY_POSSIBLE;
    }
    return function->reentry == REENTRY_POSSIBLE;
}
