/* The marks of the page's timeline. */
#include "hstack/analysis/stalls.h"
#include "facts.h"
#include "hstack/analysis/label.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/view/json_value.h"

/* More would not be told apart on any screen. */
enum { MOST_MARKS = 1000 };

/* In a part of a run, a stall has the thread of the whole. */
static const struct thread *find_thread(const struct profile *profile, const struct thread *wanted)
{
    VECTOR_FOR_EACH (thread, &profile->threads)
        if ((*thread)->number == wanted->number && (*thread)->process->pid == wanted->process->pid)
            return *thread;
    return NULL;
}

static char *describe_stall(const struct profile *profile, const struct stall *stall)
{
    CLEANUP(stall_cause_free) struct stall_cause cause = stall_explain(profile, stall);
    AUTO_FREE char *thread = thread_title(stall->thread);
    AUTO_FREE char *state = stall_cause_describe(&cause);
    return text_format("%s of %s%s: %s in %s, %s", stall->kind == KIND_SPIKE ? "Spike" : "Stall",
                       stall->is_cut ? "over " : "", duration_format(stall->length).text, thread,
                       call_label(&cause.line.call, true), state);
}

void page_put_stalls(struct json_object *facts, const struct profile *profile)
{
    CLEANUP(stalls_free) struct stalls stalls = stalls_find(profile);
    struct json_object *list = put_list(facts, "stalls");
    stalls_keep_longest(&stalls, MOST_MARKS);
    stalls_sort_by_start(&stalls);
    VECTOR_FOR_EACH (stall, &stalls.list) {
        struct json_object *entry = list_append(list, json_object_new_object());
        const struct thread *thread = profile->whole ? find_thread(profile, stall->thread) : stall->thread;
        AUTO_FREE char *text = describe_stall(profile, stall);
        put_text(entry, "kind", stall->kind == KIND_SPIKE ? "spike" : "stall");
        put_number_if(entry, "thread", thread, thread ? thread->id : 0);
        put(entry, "start", json_object_new_int64(stall_start_in(profile, stall)));
        put_number(entry, "length", stall->length);
        put_text(entry, "text", text);
    }
}
