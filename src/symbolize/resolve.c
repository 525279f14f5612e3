/* Gives each site its locations, and turns a trace into a list of calls. */
#include "hstack/symbolize/resolve.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/dwarf/scopes.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/elf/demangle.h"
#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/generated_code.h"
#include "hstack/symbolize/kallsyms.h"
#include "main_frame.h"
#include "sources.h"

/* Without DWARF, only what GNAT's binder or runtime has put into the file tells that a symbol is Ada's. */
static const char *decoded_if_ada(struct image *image, const char *name)
{
    static const char *const marks[] = {"adainit", "__gnat_malloc", "system__tasking__self"};
    bool may_be_ada = name && (text_starts_with(name, "_ada_") || strstr(name, "__"));
    AUTO_FREE char *decoded = may_be_ada ? demangle_ada(name) : NULL;
    for (size_t i = 0; decoded && i < ARRAY_SIZE(marks); i++)
        if (image_function_address(image, marks[i], &(uint64_t){0}) == NAME_FOUND)
            return text_intern(decoded);
    return name;
}

/* Appends at least one location, with mangled names. Returns where the function starts, or 0. */
static uint64_t image_locate(struct image *image, uint64_t address, location_list *locations)
{
    struct go_table *go = image_go_table(image);
    struct symbol symbol = {0};
    if (go && go_table_find_function(go, address, &symbol) && go_table_locate(go, address, locations))
        return symbol.address;

    uint64_t end;
    if (!image_find_function(image, address, &symbol) &&
        !(image_sources_are_intact(image) && unwind_table_function(image, address, &symbol.address, &end)))
        symbol.address = 0;
    /* No unit covers a PLT stub, and the search for one would read them all. */
    bool is_stub = symbol.name && text_ends_with(symbol.name, "@plt");
    struct dwarf_unit *unit = is_stub ? NULL : image_find_unit(image, address);
    if (unit)
        unit_locate(unit, address, symbol.name, locations);
    else
        VECTOR_PUSH(locations, (struct location){.function = decoded_if_ada(image, symbol.name)});
    return symbol.address;
}

void site_resolve(struct site *site)
{
    if (site->location_count)
        return;
    struct module *module = site->module;
    location_list found = {0};
    if (module->image)
        site->function_start = image_locate(module->image, site->address, &found);
    else if (module->kind == MODULE_KERNEL)
        VECTOR_PUSH(&found, (struct location){kallsyms_find(module, site->address, &site->function_start)});
    else
        VECTOR_PUSH(&found,
                    (struct location){generated_code_name(module, site->address, &site->function_start)});

    VECTOR_FOR_EACH (location, &found)
        location->function = symbol_display_name(location->function);
    site->locations = xrealloc(found.items, found.count * sizeof *found.items);
    site->location_count = found.count;
}

static bool names_main(const char *name)
{
    return name && name[0] == 'm' && (strcmp(name, "main") == 0 || text_starts_with(name, "main.cold"));
}

/* Uses only the symbol table: the lines of libc's start-up code would be costly, and are never shown. */
static bool is_in_main(struct site *site)
{
    if (site->module->kind != MODULE_FILE || site->module->is_system)
        return false;
    if (site->location_count)
        return names_main(site->locations[site->location_count - 1].function);
    struct symbol symbol;
    if (site->main == MAIN_UNCHECKED && site->module->image)
        site->main =
            image_find_function(site->module->image, site->address, &symbol) && names_main(symbol.name)
                ? MAIN_INSIDE
                : MAIN_OUTSIDE;
    return site->main == MAIN_INSIDE;
}

size_t trace_depth_to_main(const struct trace *trace, enum trace_end *end)
{
    for (size_t depth = trace->depth; depth > 0; depth--)
        if (is_in_main(trace->frames[depth - 1].site)) {
            *end = TRACE_COMPLETE;
            return depth;
        }
    *end = trace->end;
    return trace->depth;
}

const struct call_list *trace_calls(const struct trace *trace)
{
    if (trace->calls)
        return trace->calls;
    struct call_list *calls = NEW(struct call_list, 0);
    const struct frame *end = trace->frames + trace_depth_to_main(trace, &calls->end);
    for (const struct frame *frame = trace->frames; frame < end; frame++) {
        site_resolve(frame->site);
        calls->list.capacity += frame->site->location_count;
    }
    calls->list.items = xmalloc(calls->list.capacity * sizeof *calls->list.items);
    for (const struct frame *frame = trace->frames; frame < end; frame++)
        for (uint32_t i = 0, count = frame->site->location_count; i < count; i++)
            VECTOR_PUSH(&calls->list, (struct call){frame->pc, frame->site, &frame->site->locations[i],
                                                    .kind = i + 1 < count ? CALL_INLINED : CALL_PLAIN});
    return ((struct trace *)trace)->calls = calls;
}
