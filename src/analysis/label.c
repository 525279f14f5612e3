/* Builds the label of a call from its function, line or offset. */
#include "hstack/analysis/label.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <inttypes.h>

static const char *function_label(const struct call *call)
{
    const struct site *site = call->site;
    if (call->location->function)
        return call->location->function;
    /* Outside a file, addresses change with each run, and nothing tells where a function starts. */
    if (site->module->kind != MODULE_FILE)
        return text_intern(module_name(site->module));
    uint64_t offset = site->function_start ? site->function_start : call_offset(call);
    AUTO_FREE char *label = text_format("%s+0x%" PRIx64, module_name(site->module), offset);
    return text_intern(label);
}

const char *call_line_label(const struct call *call)
{
    const struct location *location = call->location;
    if (!location->file || !location->line)
        return NULL;
    AUTO_FREE char *label = text_format("%s:%" PRIu32, basename(location->file), location->line);
    return text_intern(label);
}

const char *call_label(const struct call *call, bool lines)
{
    const char *function = function_label(call), *line = lines ? call_line_label(call) : NULL;
    if (!line)
        return function;
    AUTO_FREE char *label = text_format("%s (%s)", function, line);
    return text_intern(label);
}
