/* Writes one stack in gdb's layout, with its notes. */
#include "stack_text.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/place.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/resolve.h"

#include <inttypes.h>

void stack_text_heading(FILE *out, const struct thread *thread)
{
    if (thread_is_ended_tasks(thread)) {
        fprintf(out, "Thread %s (tasks of process %d that ended before they were sampled):\n", thread->name,
                thread->process->pid);
        return;
    }
    AUTO_FREE char *title = thread_title(thread);
    fprintf(out, "Thread %u (LWP ", thread->number);
    text_write(out, title);
    fputs("):\n", out);
}

static void write_place(FILE *out, const struct call *call)
{
    const struct location *location = call->location;
    const struct module *module = call->site->module;
    if (location->file && location->line) {
        fputs(" at ", out);
        text_write(out, location->file);
        fprintf(out, ":%u", location->line);
    } else if (module->kind != MODULE_ANONYMOUS) {
        fputs(" from ", out);
        text_write(out, module->path);
        if (!location->function && module->kind == MODULE_FILE)
            fprintf(out, "+%#" PRIx64, call_offset(call));
    }
}

void stack_text_note(FILE *out, const char *label, const char *text)
{
    fprintf(out, "    (%s", label);
    text_write(out, text);
    fputs(")\n", out);
}

void stack_text_frames(FILE *out, const struct call_list *calls, bool with_values)
{
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct call *call = &calls->list.items[i];
        fprintf(out, "#%-2zu 0x%016" PRIx64 " in ", i, call->pc);
        text_write(out, call->location->function ? call->location->function : "??");
        fputs(" (", out);
        for (uint32_t n = 0; with_values && n < call->argument_count; n++) {
            fputs(n ? ", " : "", out);
            text_write(out, call->arguments[n].name);
            fputc('=', out);
            text_write(out, call->arguments[n].value);
        }
        fputc(')', out);
        write_place(out, call);
        fputc('\n', out);
    }
    AUTO_FREE char *reason = call_list_explain_end(calls);
    if (trace_end_is_unsampled(calls->end)) {
        /* A frame line, so that scripts that fold this text count the time. */
        fprintf(out, "#%-2zu 0x%016x in %s ()\n", calls->list.count, 0,
                call_list_placeholder(calls)->location->function);
        stack_text_note(out, "unsampled: ", reason);
    } else if (reason) {
        stack_text_note(out, "incomplete: ", reason);
    }
}

/* A frame line gives the offset of its own address, and other views that of its function. */
void stack_text_labels(FILE *out, const struct call_list *calls)
{
    size_t count = 0;
    VECTOR_FOR_EACH (call, &calls->list) {
        const struct site *site = call->site;
        if (call->location->function || site->module->kind != MODULE_FILE || !site->function_start)
            continue;
        fprintf(out, "%s#%td ", count++ ? ", " : "    (unnamed functions: ", call - calls->list.items);
        text_write(out, call_label(call, false));
    }
    if (count)
        fputs(")\n", out);
}

void stack_text_repeats(FILE *out, uint64_t snapshots)
{
    if (snapshots > 1)
        fprintf(out, "    (%" PRIu64 " snapshots of this thread in a row)\n", snapshots);
}

void stack_text_wait(FILE *out, const struct tally *tally)
{
    const struct wait *wait = tally->key.wait;
    if (tally->key.state == STATE_RUNNABLE)
        stack_text_note(out, "runnable: ", "waiting for a CPU");
    if (!wait)
        return;
    AUTO_FREE char *description = wait_describe(wait);
    stack_text_note(out, "waiting ", description);
    PEERS_FOR_EACH (peer, wait->peers) {
        AUTO_FREE char *step = peer_describe(peer);
        stack_text_note(out, "", step);
    }
    if (wait->kernel_stack)
        stack_text_note(out, "uninterruptible, in the kernel: ", wait->kernel_stack);
}

const struct call_list *tally_calls(const struct tally *tally)
{
    const struct call_list *detail = tally->key.thread->detail;
    return detail ? detail : trace_calls(tally->key.trace);
}

static void write_signal(FILE *out, const struct thread *thread)
{
    if (!thread->signal)
        return;
    const char *name = sigabbrev_np(thread->signal);
    if (name)
        fprintf(out, "    (got signal SIG%s, %s)\n", name, sigdescr_np(thread->signal));
    else
        fprintf(out, "    (got signal %d)\n", thread->signal);
}

static void write_deadlock(FILE *out, const struct deadlock *deadlock)
{
    fprintf(out, "    (deadlock of %zu thread%s)\n", deadlock_size(deadlock),
            plural(deadlock_size(deadlock)));
    VECTOR_FOR_EACH (member, &deadlock->members) {
        const struct thread *thread = (*member)->key.thread;
        const struct call *call = call_list_own_call(tally_calls(*member));
        const struct location *location = call->location;
        AUTO_FREE char *title = thread_title(thread);
        AUTO_FREE char *wait = wait_describe((*member)->key.wait);
        AUTO_FREE char *place =
            location->line ? text_format(" at %s:%u", location->file, location->line) : xstrdup("");
        AUTO_FREE char *line = text_format("    (%s in %s%s waits %s)", title,
                                           location->function ? location->function : "??", place, wait);
        text_write(out, line);
        fputc('\n', out);
    }
    PEERS_FOR_EACH (peer, deadlock->outsiders) {
        AUTO_FREE char *member = peer_describe_member(peer);
        stack_text_note(out, "", member);
    }
}

/* A deadlock is described once, under its first thread. The other threads refer to that one. */
void stack_text_findings(FILE *out, const struct profile *profile, const struct thread *thread)
{
    write_signal(out, thread);
    VECTOR_FOR_EACH (deadlock, &profile->deadlocks) {
        const struct thread *first = deadlock->members.items[0]->key.thread;
        if (first == thread)
            write_deadlock(out, deadlock);
        VECTOR_FOR_EACH (member, &deadlock->members)
            if ((*member)->key.thread == thread && thread != first)
                fprintf(out, "    (in the deadlock shown at LWP %d)\n", first->tid);
    }
}
