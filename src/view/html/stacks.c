/* Builds the page's tree of stacks, with its frames and texts. */
#include "stacks.h"

#include "hstack/analysis/label.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

long page_stacks_text(struct page_stacks *stacks, const char *text)
{
    if (!text)
        return PAGE_NONE;
    const struct page_text *row = TABLE_ROW(&stacks->texts, text_intern(text));
    return row - stacks->texts.items;
}

static uint32_t frame_number(void *context, const struct call *call)
{
    struct page_stacks *stacks = context;
    struct page_frame *frame = TABLE_ROW(&stacks->frames, call_place(call));
    if (!frame->call.location) {
        frame->call = *call;
        frame->name = page_stacks_text(stacks, call_label(call, false));
        frame->line_name = page_stacks_text(stacks, call_label(call, true));
        frame->only_in_baseline = stacks->in_baseline;
    }
    return frame - stacks->frames.items;
}

void page_stacks_init(struct page_stacks *stacks, bool names_processes)
{
    *stacks = (struct page_stacks){.table = {frame_number, stacks, names_processes, .outermost_first = true}};
}

static struct page_path add_path(struct page_stacks *stacks, const struct numbered_stack *stack,
                                 const struct tally_walk *walk)
{
    size_t below_own = walk->own->site ? (size_t)(walk->own - walk->calls->list.items) : 0;
    struct page_path path = {.stack = PAGE_ROOT};
    for (size_t i = 0; i < stack->depth; i++) {
        const struct page_stack *node = TABLE_ROW(&stacks->stacks, {path.stack, stack->frames[i]});
        path.stack = node - stacks->stacks.items + 1;
        if (i + below_own < stack->depth)
            path.lead = path.stack;
    }
    return path;
}

struct page_path page_stacks_add(struct page_stacks *stacks, const struct tally_walk *walk)
{
    AUTO_FREE char *reason = call_list_explain_end(walk->calls);
    long ending = page_stacks_text(stacks, reason);
    size_t number = stack_table_add(&stacks->table, walk);
    if (number == stacks->paths.count)
        VECTOR_PUSH(&stacks->paths, add_path(stacks, &stacks->table.stacks.items[number], walk));
    struct page_path path = stacks->paths.items[number];
    path.ending = ending;
    return path;
}

void page_stacks_free(struct page_stacks *stacks)
{
    TABLE_FREE(&stacks->texts);
    TABLE_FREE(&stacks->frames);
    TABLE_FREE(&stacks->stacks);
    stack_table_free(&stacks->table);
    VECTOR_FREE(&stacks->paths);
}
