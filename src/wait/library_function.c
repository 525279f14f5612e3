/* Names the innermost frames of a waiting thread by their public functions. */
#include "library_function.h"

#include "hstack/base/text.h"
#include "hstack/symbolize/debug_info.h"

enum { LIBRARY_FRAMES = 6 };

const char *library_function(const struct trace *trace, uint32_t index)
{
    if (index >= MIN(trace->depth, LIBRARY_FRAMES))
        return NULL;
    const struct site *site = trace->frames[index].site;
    /* A library function above the program's own code is not the one that waits. */
    if (!site->module->is_system && trace->frames[0].site->module->is_system)
        return NULL;
    struct symbol symbol;
    if (!site->module->image || !image_find_function(site->module->image, site->address, &symbol))
        return "";
    const char *name = symbol.name + strspn(symbol.name, "_");
    if (text_starts_with(name, "GI_"))
        return name + strlen("GI_") + strspn(name + strlen("GI_"), "_");
    return text_starts_with(name, "new_") ? name + strlen("new_") : name;
}
