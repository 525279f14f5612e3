/* The frames that stand for what a stack lacks. */
#include "hstack/analysis/placeholder.h"

#include "hstack/base/text.h"

static struct placeholder {
    const char *label;
    struct location location;
    struct call call;
} incomplete = {"[incomplete]"}, unsampled = {"[unsampled]"};

const struct call *call_list_placeholder(const struct call_list *calls)
{
    if (calls->end == TRACE_COMPLETE && calls->list.count)
        return NULL;
    struct placeholder *placeholder = trace_end_is_unsampled(calls->end) ? &unsampled : &incomplete;
    if (!placeholder->call.location) {
        placeholder->location.function = text_intern(placeholder->label);
        placeholder->call.location = &placeholder->location;
    }
    return &placeholder->call;
}

bool call_is_unsampled(const struct call *call)
{
    return call->location == &unsampled.location;
}
