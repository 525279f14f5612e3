/* Decides how much of a stack to copy, and copies it. */
#include "hstack/capture/stack_copy.h"

#include "hstack/arch/arch.h"
#include "hstack/os/process_memory.h"
#include "walk_in_place.h"

enum {
    LONGEST_REACH = 256 << 20,
    LARGEST_FRAME = 32 << 20, /* an address further above belongs to another stack */
    SLACK = 16 << 10,         /* the other stack may be deeper next time */
    GROWTH = 16,
    LARGEST_RED_ZONE = 128,
    LARGEST_QUICK_COPY = 1 << 20, /* about a millisecond, into a buffer that is still untouched */
    BYTES_PER_STEP = 16 << 10,    /* what can be copied in the time that it takes to find one frame */
};

struct sparse_buffer {
    uint8_t innermost[LARGEST_RED_ZONE + USUAL_REACH];
    struct piece_store store;
};

static size_t reach_of(const struct stack_plan *plan)
{
    return MAX(plan->reach, USUAL_REACH);
}

static size_t size_of_others(const struct stack_plan *plan)
{
    size_t size = 0;
    for (size_t i = 0; i < ARRAY_SIZE(plan->others); i++)
        size += plan->others[i].end - plan->others[i].start;
    return size;
}

static bool is_worth_a_walk(const struct stack_plan *plan, size_t size)
{
    return !plan->copies_all && (plan->has_huge_frame || size > LARGEST_QUICK_COPY);
}

static size_t size_of_whole_copy(const struct stack_plan *plan)
{
    return LARGEST_RED_ZONE + reach_of(plan) + size_of_others(plan);
}

bool stack_plan_is_big(const struct stack_plan *plan)
{
    return is_worth_a_walk(plan, size_of_whole_copy(plan));
}

size_t stack_plan_size(const struct stack_plan *plan)
{
    return MAX(size_of_whole_copy(plan), stack_plan_is_big(plan) ? sizeof(struct sparse_buffer) : 0);
}

static bool widen_other(struct stack_plan *plan, const struct mapping *mapping, uint64_t frame,
                        uint64_t missing)
{
    struct address_span wanted = {missing - MIN(missing - mapping->start, SLACK),
                                  MIN(missing + USUAL_REACH, mapping->end)};
    for (size_t i = 0; i < ARRAY_SIZE(plan->others); i++) {
        struct address_span *other = &plan->others[i];
        if (frame < other->start || frame > other->end || missing < other->start ||
            missing - other->start > LARGEST_FRAME)
            continue;
        if (missing + sizeof missing <= other->end)
            return false;
        other->end = MIN(other->start + MIN(GROWTH * (missing - other->start), LARGEST_FRAME), mapping->end);
        return true;
    }
    memmove(plan->others + 1, plan->others, sizeof plan->others - sizeof *plan->others);
    plan->others[0] = wanted;
    return true;
}

static bool widen(struct stack_plan *plan, const struct snapshot *snapshot, const struct mapping *mapping,
                  uint64_t frame, uint64_t missing)
{
    /* A frame that starts outside the copy is on another stack, however near: Go keeps all in one mapping. */
    uint64_t sp = snapshot->registers.values[snapshot->arch->sp];
    bool same_stack = sp + LARGEST_FRAME >= mapping->start && sp <= missing &&
                      missing - sp < reach_of(plan) + LARGEST_FRAME && frame - sp <= reach_of(plan) &&
                      (sp >= mapping->start || strcmp(mapping->path, "[stack]") == 0);
    if (!same_stack) {
        plan->has_huge_frame |= frame >= mapping->start && missing > frame + LARGEST_FRAME;
        return widen_other(plan, mapping, frame, missing);
    }
    if (missing + sizeof missing <= sp + reach_of(plan) || reach_of(plan) == LONGEST_REACH)
        return false;
    plan->reach = MIN(GROWTH * (missing - sp), LONGEST_REACH);
    return true;
}

bool stack_plan_widen(struct stack_plan *plan, const struct snapshot *snapshot, const struct mapping *mapping,
                      uint64_t frame, uint64_t missing)
{
    if (widen(plan, snapshot, mapping, frame, missing))
        return true;
    if (!snapshot->piece_count || plan->copies_all)
        return false;
    plan->copies_all = true;
    return true;
}

static void add_range(pid_t tid, struct address_span span, uint8_t **buffer, struct snapshot *snapshot)
{
    ssize_t copied = process_memory_read(tid, span.start, *buffer, span.end - span.start);
    if (copied <= 0)
        return;
    snapshot->ranges[snapshot->range_count++] = (struct memory_range){span.start, (size_t)copied, *buffer};
    *buffer += copied;
}

static struct address_span own_span(const struct stack_plan *plan, struct address_span stack,
                                    const struct snapshot *snapshot)
{
    uint64_t sp = snapshot->registers.values[snapshot->arch->sp];
    struct address_span own = {sp - snapshot->arch->red_zone, sp + reach_of(plan)};
    return stack.end ? (struct address_span){MAX(own.start, stack.start), MIN(own.end, stack.end)} : own;
}

void stack_copy(pid_t tid, const struct stack_plan *plan, struct address_span stack, uint8_t *buffer,
                struct snapshot *snapshot)
{
    uint64_t sp = snapshot->registers.values[snapshot->arch->sp];
    struct address_span own = own_span(plan, stack, snapshot);
    snapshot->range_count = 0;
    snapshot->piece_count = 0;
    add_range(tid, own, &buffer, snapshot);
    if (snapshot->range_count == 0) /* the red zone lies in a page that the stack has not grown to */
        add_range(tid, (struct address_span){sp, own.end}, &buffer, snapshot);
    for (size_t i = 0; i < ARRAY_SIZE(plan->others); i++) {
        struct address_span other = plan->others[i];
        if (other.end && (other.start < own.start || other.end > own.end))
            add_range(tid, other, &buffer, snapshot);
    }
}

void stack_copy_sparse(pid_t tid, const struct stack_plan *plan, struct address_span stack, uint8_t *buffer,
                       struct snapshot *snapshot, frame_finder *find, void *context)
{
    struct address_span own = own_span(plan, stack, snapshot);
    size_t size = own.end - own.start + size_of_others(plan);
    if (own.start < own.end && is_worth_a_walk(plan, size)) {
        struct sparse_buffer *sparse = (struct sparse_buffer *)buffer;
        size_t most_frames = (size + (plan->has_huge_frame ? LARGEST_FRAME : 0)) / BYTES_PER_STEP;
        stack_copy(tid, &(struct stack_plan){0}, stack, sparse->innermost, snapshot);
        if (find(&(struct stack_pieces){tid, snapshot, &sparse->store, most_frames}, context))
            return;
    }
    stack_copy(tid, plan, stack, buffer, snapshot);
}

struct held_thread {
    const struct stack_plan *plan;
    struct mapping_spans mappings;
};

static bool find_held_frames(struct stack_pieces *pieces, void *context)
{
    const struct held_thread *thread = context;
    for (unsigned i = 0; i < thread->plan->known_frame_count; i++)
        if (!stack_pieces_add_around(pieces, thread->plan->known_frames[i]))
            return false;
    return walk_in_place(pieces, &thread->mappings) || thread->plan->known_frame_count > 0;
}

void stack_copy_held(pid_t tid, const struct stack_plan *plan, struct mapping_spans mappings, uint8_t *buffer,
                     struct snapshot *snapshot)
{
    const struct address_span *stack =
        mapping_spans_find(&mappings, snapshot->registers.values[snapshot->arch->sp]);
    stack_copy_sparse(tid, plan, stack ? *stack : (struct address_span){0}, buffer, snapshot,
                      find_held_frames, &(struct held_thread){plan, mappings});
}
