#include "stacks.h"

#include "hstack/analysis/label.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

/* Spares working out a call's place each time that it is met. */
struct page_location {
    const struct location *key;
    uint32_t frame; /* plus 1 */
};

long page_stacks_text(struct page_stacks *stacks, const char *text)
{
    if (!text)
        return PAGE_NONE;
    const struct page_text *row = TABLE_ROW(&stacks->texts, text_intern(text));
    return row - stacks->texts.items;
}

static uint32_t label_frame(struct page_stacks *stacks, const char *label)
{
    struct page_frame *frame = TABLE_ROW(&stacks->frames, {.function = text_intern(label)});
    frame->name = frame->line_name = page_stacks_text(stacks, label);
    return frame - stacks->frames.items;
}

uint32_t page_stacks_frame(struct page_stacks *stacks, const struct call *call)
{
    struct page_location *known = TABLE_ROW(&stacks->locations, call->location);
    if (known->frame)
        return known->frame - 1;

    struct page_frame *frame = TABLE_ROW(&stacks->frames, call_place(call));
    if (!frame->call.site) {
        frame->call = *call;
        frame->name = page_stacks_text(stacks, call_label(call, false));
        frame->line_name = page_stacks_text(stacks, call_label(call, true));
        frame->only_in_baseline = stacks->in_baseline;
    }
    known->frame = frame - stacks->frames.items + 1;
    return known->frame - 1;
}

static long extend(struct page_stacks *stacks, long parent, uint32_t frame)
{
    const struct page_stack *stack = TABLE_ROW(&stacks->stacks, {parent, frame});
    return stack - stacks->stacks.items + 1;
}

static struct page_path add_path(struct page_stacks *stacks, const struct tally_walk *walk)
{
    const struct call_list *calls = walk->calls;
    AUTO_FREE char *ending = call_list_explain_end(calls);
    struct page_path path = {.stack = PAGE_ROOT, .ending = page_stacks_text(stacks, ending)};

    /* The outermost labels are those of stack_set_collect. */
    const char *process = walk->tally->key.thread->process->name;
    if (stacks->names_processes)
        path.stack = extend(stacks, path.stack, label_frame(stacks, *process ? process : "??"));
    const struct call *placeholder = call_list_placeholder(calls);
    if (placeholder)
        path.stack = extend(stacks, path.stack, label_frame(stacks, call_label(placeholder, false)));

    path.lead = path.stack;
    for (size_t i = calls->list.count; i-- > 0;) {
        path.stack = extend(stacks, path.stack, page_stacks_frame(stacks, &calls->list.items[i]));
        if (walk->own == &calls->list.items[i])
            path.lead = path.stack;
    }
    return path;
}

struct page_path page_stacks_add(struct page_stacks *stacks, const struct tally_walk *walk)
{
    /* A walk gives the tallies of one trace in a row. */
    const struct tally_key *key = &walk->tally->key, *last = stacks->last_key;
    if (!last || last->trace != key->trace || last->thread->process != key->thread->process)
        stacks->last_path = add_path(stacks, walk);
    stacks->last_key = key;
    return stacks->last_path;
}

void page_stacks_free(struct page_stacks *stacks)
{
    TABLE_FREE(&stacks->texts);
    TABLE_FREE(&stacks->frames);
    TABLE_FREE(&stacks->stacks);
    TABLE_FREE(&stacks->locations);
}
