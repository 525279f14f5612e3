/* --group: each distinct stack once, the most frequent first. */
#include "hstack/analysis/process_label.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "stack_text.h"
#include "stacks.h"

#include <inttypes.h>

enum { WAITS_SHOWN = 4, TITLES_SHOWN = 4 };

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

static void write_counted_heading(FILE *out, const struct group *group)
{
    const struct thread *first = group->tallies.items[0]->key.thread;
    AUTO_FREE char *title = thread_title(first);
    fprintf(out, "Thread %u (LWP ", first->number);
    text_write(out, title);
    fprintf(out, ") and %zu more with this stack:\n", group->tallies.count - 1);
}

static void write_titles(FILE *out, const struct profile *profile, const struct group *group)
{
    const char *shown[TITLES_SHOWN];
    size_t count = 0;
    VECTOR_FOR_EACH (tally, &group->tallies) {
        const char *label = process_label(profile, (*tally)->key.thread->process);
        size_t known = 0;
        while (known < count && shown[known] != label)
            known++;
        if (known < count)
            continue;
        if (count == TITLES_SHOWN) {
            fputs("    (and in other processes)\n", out);
            return;
        }
        fputs("    (in ", out);
        text_write(out, shown[count++] = label);
        fputs(")\n", out);
    }
}

static void write_group(FILE *out, const struct profile *profile, struct group *group, bool for_terminal)
{
    VECTOR_SORT(&group->tallies, compare_by_tid);
    const struct tally *first = group->tallies.items[0];
    if (for_terminal && group->tallies.count > 1)
        write_counted_heading(out, group);
    else
        stack_text_heading(out, first->key.thread);
    /* Argument values differ between threads, so only a group of one shows them. */
    stack_text_frames(out, tally_calls(first), group->count == 1);
    stack_text_labels(out, tally_calls(first));
    write_members(out, group, profile->run.single);
    if (for_terminal && profile->processes.count > 1)
        write_titles(out, profile, group);
    write_waits(out, group);
    for (size_t i = 0; i < group->tallies.count && profile->run.single; i++)
        stack_text_findings(out, profile, group->tallies.items[i]->key.thread);
    fputc('\n', out);
}

void stacks_write_groups(FILE *out, const struct profile *profile, const struct tally_list *tallies,
                         bool for_terminal)
{
    TABLE(struct group) groups = {0};
    VECTOR_FOR_EACH (tally, &tallies->list) {
        struct group *group = TABLE_ROW(&groups, (*tally)->key.trace);
        group->count += (*tally)->count;
        VECTOR_PUSH(&group->tallies, *tally);
    }
    VECTOR_SORT(&groups, compare_groups);
    VECTOR_FOR_EACH (group, &groups) {
        write_group(out, profile, group, for_terminal);
        VECTOR_FREE(&group->tallies);
    }
    TABLE_FREE(&groups);
}
