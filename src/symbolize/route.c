/* A tail call leaves no frame. DWARF lists each function's tail calls, so the ways from the function that was
 * called to the one that is running can be counted. A jump whose target is unknown could lead anywhere. */
#include "activation.h"
#include "hstack/symbolize/debug_info.h"

enum { MOST_STEPS = 2000, MOST_IMAGES = 16 };

struct search {
    struct image *images[MOST_IMAGES]; /* where a name that a file does not define is looked for */
    size_t image_count;
    struct call_site *path[LONGEST_ROUTE];
    size_t steps, routes;
    struct call_route *route;
};

static bool is_same(struct code_point a, struct code_point b)
{
    return a.image == b.image && a.address == b.address;
}

static void add_image(struct search *search, struct image *image)
{
    for (size_t i = 0; i < search->image_count; i++)
        if (search->images[i] == image)
            return;
    if (image && search->image_count < MOST_IMAGES)
        search->images[search->image_count++] = image;
}

static struct search search_begin(const struct stack *stack, struct call_route *route)
{
    enum { FRAMES_AT_EACH_END = 64 };
    struct search search = {.route = route};
    add_image(&search, route->callee.image);
    for (size_t depth = stack->trace->depth, i = 0; i < MIN(depth, FRAMES_AT_EACH_END); i++) {
        add_image(&search, stack->trace->frames[i].site->module->image);
        add_image(&search, stack->trace->frames[depth - 1 - i].site->module->image);
    }
    return search;
}

/* Its image is NULL if it is unknown. */
static struct code_point fixed_target(const struct search *search, const struct call_site *call)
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

static bool is_on_path(const struct search *search, const struct call_site *call, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (search->path[i] == call)
            return true;
    return false;
}

/* Counts the routes onward from a function. False if they cannot be counted. */
static bool explore(struct search *search, struct code_point from, size_t length)
{
    struct function *function = from.image ? image_function(from.image, from.address) : NULL;
    if (!function || function->entry != from.address || !function->lists_all_tail_calls)
        return false;
    function_calls(function);
    VECTOR_FOR_EACH (call, &function->calls) {
        if (!call->is_tail || is_on_path(search, call, length))
            continue;
        if (length == LONGEST_ROUTE || ++search->steps > MOST_STEPS)
            return false;
        search->path[length] = call;
        struct code_point target = fixed_target(search, call);
        if (is_same(target, search->route->callee)) {
            search->routes++;
            search->route->length = length + 1;
            memcpy(search->route->tail_calls, search->path, sizeof search->path);
        } else if (!explore(search, target, length + 1)) {
            return false;
        }
    }
    return true;
}

static struct code_point computed_target(const struct stack *stack, const struct activation *caller,
                                         const struct call_site *call)
{
    uint64_t address;
    bool known = value_of_expression(stack, caller, &call->target_expression, &address);
    const struct code_region *region = known ? code_map_region(stack->map, address) : NULL;
    return region ? (struct code_point){region->module->image, address - region->bias}
                  : (struct code_point){0};
}

const struct call_route *route_find(const struct stack *stack, const struct activation *caller,
                                    struct call_site *call, const struct activation *callee)
{
    const struct site *site = callee->frame.site;
    struct code_point end = {site->module->image,
                             callee->place ? callee->place->function->entry : site->function_start};
    if (!end.image || !end.address)
        return NULL;
    bool is_computed = call->target_expression.count;
    struct code_point target = is_computed ? computed_target(stack, caller, call) : (struct code_point){0};

    if (!call->route)
        call->route = NEW(struct call_route, 0);
    struct call_route *route = call->route;
    if (!is_same(route->callee, end) || (is_computed && !is_same(route->target, target))) {
        *route = (struct call_route){.callee = end};
        struct search search = search_begin(stack, route);
        route->target = is_computed ? target : fixed_target(&search, call);
        route->is_certain =
            is_same(route->target, end) || (explore(&search, route->target, 0) && search.routes == 1);
    }
    return route->is_certain ? route : NULL;
}

bool function_may_reenter(const struct stack *stack, struct function *function)
{
    if (function->reentry == REENTRY_UNCHECKED) {
        struct call_route loop = {.callee = {function->image, function->entry}};
        struct search search = search_begin(stack, &loop);
        bool is_safe = explore(&search, loop.callee, 0) && search.routes == 0;
        function->reentry = is_safe ? REENTRY_IMPOSSIBLE : REENTRY_POSSIBLE;
    }
    return function->reentry == REENTRY_POSSIBLE;
}
