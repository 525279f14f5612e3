/* --group: each distinct stack once, the most frequent first. */
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "stack_text.h"
#include "stacks.h"

#include <inttypes.h>

enum { WAITS_SHOWN = 4 };

struct group {
    const struct trace *key;
    uint64_t count;
    VECTOR(const struct tally *) tallies;
};

static int compare_groups(const void *a, const void *b)
{
    const struct group *x = a, *y = b;
    return COMPARE(y->count, x->count) ?: COMPARE(x->tallies.items[0]->id, y->tallies.items[0]->id);
}

static int compare_by_tid(const void *a, const void *b)
{
    const struct tally *x = *(const struct tally *const *)a, *y = *(const struct tally *const *)b;
    return COMPARE(x->key.thread->tid, y->key.thread->tid) ?: COMPARE(x->id, y->id);
}

static pid_t tid_at(const struct group *group, size_t index)
{
    return group->tallies.items[index]->key.thread->tid;
}

static void write_tids(FILE *out, const struct group *group, size_t start)
{
    for (size_t first = start, last; first < group->tallies.count; first = last + 1) {
        for (last = first;
             last + 1 < group->tallies.count && tid_at(group, last + 1) - tid_at(group, last) <= 1;)
            last++;
        fprintf(out, tid_at(group, first) == tid_at(group, last) ? " %d" : " %d-%d", tid_at(group, first),
                tid_at(group, last));
    }
}

static void write_members(FILE *out, const struct group *group, bool single)
{
    /* The pseudo-threads of ended tasks sort first. */
    size_t start = 0, threads = 0;
    while (start < group->tallies.count && thread_is_ended_tasks(group->tallies.items[start]->key.thread))
        start++;
    for (size_t i = start; i < group->tallies.count; i++)
        threads += i == start || tid_at(group, i) != tid_at(group, i - 1);

    fputs("    (", out);
    if (!single)
        fprintf(out, "%" PRIu64 " snapshot%s of ", group->count, plural(group->count));
    if (start)
        fputs(threads ? "short-lived tasks and " : "short-lived tasks", out);
    if (threads)
        fprintf(out, "%zu thread%s:", threads, plural(threads));
    write_tids(out, group, start);
    fputs(")\n", out);
}

static void write_waits(FILE *out, const struct group *group)
{
    const struct wait *shown[WAITS_SHOWN];
    size_t count = 0;
    VECTOR_FOR_EACH (tally, &group->tallies) {
        const struct wait *wait = (*tally)->key.wait;
        size_t known = 0;
        while (wait && known < count &&
               (shown[known]->object != wait->object || shown[known]->owner != wait->owner ||
                shown[known]->call != wait->call || shown[known]->peers != wait->peers))
            known++;
        if (!wait || known < count)
            continue;
        if (count == WAITS_SHOWN) {
            fputs("    (and other waits)\n", out);
            return;
        }
        shown[count++] = wait;
        stack_text_wait(out, *tally);
    }
}

static void write_group(FILE *out, const struct profile *profile, struct group *group)
{
    VECTOR_SORT(&group->tallies, compare_by_tid);
    const struct tally *first = group->tallies.items[0];
    stack_text_heading(out, first->key.thread);
    /* Argument values differ between threads, so only a group of one shows them. */
    stack_text_frames(out, tally_calls(first), group->count == 1);
    write_members(out, group, profile->run.single);
    write_waits(out, group);
    for (size_t i = 0; i < group->tallies.count && profile->run.single; i++)
        stack_text_findings(out, profile, group->tallies.items[i]->key.thread);
    fputc('\n', out);
}

static struct error *write_grouped_stacks(FILE *out, const struct profile *profile,
                                          const struct view_options *options)
{
    TABLE(struct group) groups = {0};
    VECTOR_FOR_EACH (tally, &profile->tallies) {
        if (!(*tally)->count || !filter_admits(options->states, *tally))
            continue;
        struct group *group = TABLE_ROW(&groups, (*tally)->key.trace);
        group->count += (*tally)->count;
        VECTOR_PUSH(&group->tallies, *tally);
    }
    VECTOR_SORT(&groups, compare_groups);
    VECTOR_FOR_EACH (group, &groups) {
        write_group(out, profile, group);
        VECTOR_FREE(&group->tallies);
    }
    TABLE_FREE(&groups);
    return NULL;
}

const struct format grouped_stacks_format = {
    .name = "stacks",
    .write = write_grouped_stacks,
};
