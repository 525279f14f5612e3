/* Compares calls by place, and finds the program's own call in a stack. */
#include "hstack/analysis/place.h"

#include "go_library.h"
#include "hstack/analysis/label.h"
#include "hstack/base/hash_index.h"
#include "hstack/base/text.h"

static bool has_line(const struct call *call)
{
    return call->location->file && call->location->line;
}

struct place call_place(const struct call *call)
{
    const struct location *location = call->location;
    const struct site *site = call->site;
    struct place place = {.module = site ? site->module->path : NULL, .function = location->function};
    if (has_line(call)) {
        place.path = location->path ? location->path : location->file;
        place.number = location->line;
    } else if (site && !location->function && site->module->kind == MODULE_FILE) {
        place.number = site->function_start ? site->function_start : call_offset(call);
    }
    return place;
}

struct place call_function_place(const struct call *call)
{
    struct place place = call_place(call);
    return place.function ? (struct place){place.module, place.function} : place;
}

int call_order(const struct call *a, const struct call *b)
{
    int order = COMPARE(!a->site, !b->site) ?: strcmp(call_label(a, false), call_label(b, false));
    if (!order)
        order = COMPARE(a->location->line, b->location->line);
    return order || !a->site ? order : strcmp(a->site->module->path, b->site->module->path);
}

enum source_origin { OWN_SOURCE, TOOLCHAIN_SOURCE, MAYBE_GO_SOURCE };

static enum source_origin origin_of(const char *path)
{
    static const char *const folders[] = {"/usr/include/", "/include/c++/", "/lib/gcc/",
                                          "/lib/clang/",   "/rustc/",       "/sysdeps/"};
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (strstr(path, folders[i]))
            return TOOLCHAIN_SOURCE;
    return text_ends_with(path, ".go") || text_ends_with(path, ".s") ? MAYBE_GO_SOURCE : OWN_SOURCE;
}

/* Every view asks this for every stack. Paths are interned, so an address stands for its text. */
static enum source_origin cached_origin_of(const char *path)
{
    enum { SLOT_BITS = 10 };
    static struct known_origin {
        const char *path;
        enum source_origin origin;
    } slots[1 << SLOT_BITS];
    struct known_origin *slot = &slots[hash_mix(0, (uintptr_t)path) >> (64 - SLOT_BITS)];
    if (slot->path != path)
        *slot = (struct known_origin){path, origin_of(path)};
    return slot->origin;
}

/* What a compiler or its runtime puts into the program's own file. */
static bool is_toolchain_source(const struct location *location)
{
    const char *path = location->path ? location->path : location->file;
    enum source_origin origin = path ? cached_origin_of(path) : OWN_SOURCE;
    if (origin != MAYBE_GO_SOURCE || !location->function)
        return origin == TOOLCHAIN_SOURCE;
    return is_go_library(location->function, path);
}

bool call_is_system(const struct call *call)
{
    return call->site->module->is_system || is_toolchain_source(call->location);
}

/* Native code without lines, under a function of another language, is a library that the function calls. */
static const struct call *own_runtime_call(const struct call_list *calls)
{
    VECTOR_FOR_EACH (call, &calls->list)
        if (call->site->module->kind == MODULE_RUNTIME && !call->site->module->is_system)
            return call;
    return NULL;
}

const struct call *call_list_own_call(const struct call_list *calls)
{
    const struct call *own = NULL;
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct call *call = &calls->list.items[i];
        if (call_is_system(call))
            continue;
        if (own && own->site->module != call->site->module)
            break;
        /* In a file that has lines, code without them is a PLT stub or a library that was linked in. */
        if (has_line(call))
            return call;
        if (!own)
            own = call;
    }
    if (own)
        return own_runtime_call(calls) ?: own;
    for (size_t i = 0; i < calls->list.count; i++)
        if (calls->list.items[i].site->module->kind != MODULE_KERNEL)
            return &calls->list.items[i];
    return calls->list.count ? calls->list.items : call_list_placeholder(calls);
}
