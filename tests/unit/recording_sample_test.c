/* Every release must open what earlier ones wrote. Each sample in tests/recording has its content beside it
 * as text, and neither may ever change. Given a recording, this program prints that text. */
#include "../recording/harness.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>

#include <cmocka.h>

/* Members by name, not through the format's tables, which are under test. Zeros are left out. */
#define NUMBER(object, member) show_number(out, #member, (uint64_t)(object)->member)
#define TEXT(object, member) show_text(out, #member, (object)->member)

static void show_number(FILE *out, const char *name, uint64_t number)
{
    if (number)
        fprintf(out, " %s=%" PRIu64, name, number);
}

static void show_text(FILE *out, const char *name, const char *text)
{
    AUTO_FREE char *escaped = text ? text_escape(text) : NULL;
    if (escaped)
        fprintf(out, " %s=\"%s\"", name, escaped);
}

static void show_usage(FILE *out, const struct usage *usage)
{
    fputs("\n  usage", out);
    NUMBER(usage, known), NUMBER(usage, queued_known), NUMBER(usage, wall_ns), NUMBER(usage, cpu_ns);
    NUMBER(usage, user_ns), NUMBER(usage, system_ns), NUMBER(usage, queued_ns), NUMBER(usage, throttled_ns);
    NUMBER(usage, minor_faults), NUMBER(usage, major_faults), NUMBER(usage, voluntary_switches);
    NUMBER(usage, involuntary_switches), NUMBER(usage, switches);
}

static void show_count(FILE *out, const struct event_count *count)
{
    fprintf(out, "\n  count coverage=%.17g", count->coverage);
    NUMBER(count, known), NUMBER(count, partial), NUMBER(count, value);
}

static void show_run(FILE *out, const struct profile *profile)
{
    const struct run_facts *run = &profile->run;
    fputs("run", out);
    NUMBER(run, single), TEXT(run, sampled_event), NUMBER(run, started_at), NUMBER(run, duration);
    NUMBER(run, interval), NUMBER(run, ticks), NUMBER(run, missed_ticks), NUMBER(run, total_lateness);
    NUMBER(run, longest_lateness), NUMBER(run, timer_reads), NUMBER(run, ptrace_reads);
    NUMBER(run, total_hold), NUMBER(run, longest_hold), NUMBER(run, lost_samples);
    NUMBER(run, unreadable_processes);
    show_usage(out, &profile->total);
    VECTOR_FOR_EACH (event, &profile->events) {
        fputs("\nevent", out);
        TEXT(event, name), TEXT(event, unavailable), TEXT(event, gap);
        NUMBER(event, named), NUMBER(event, user_only), NUMBER(event, is_time);
        show_count(out, &event->total);
    }
    VECTOR_FOR_EACH (note, &profile->notes) {
        fputs("\nnote", out);
        show_text(out, "text", *note);
    }
}

static void show_thread(FILE *out, const struct thread *thread, size_t event_count)
{
    fprintf(out, "\nthread %u", thread->id);
    NUMBER(thread, process->pid), TEXT(thread, process->name), NUMBER(thread, tid), NUMBER(thread, number);
    TEXT(thread, name), NUMBER(thread, state_letter), NUMBER(thread, ended), NUMBER(thread, signal);
    show_usage(out, &thread->usage);
    for (size_t i = 0; thread->counts && i < event_count; i++)
        show_count(out, &thread->counts[i]);
    if (!thread->detail)
        return;
    fprintf(out, "\n  calls end=%d", thread->detail->end);
    VECTOR_FOR_EACH (call, &thread->detail->list) {
        fprintf(out, "\n    %" PRIx64 "@%u", call->pc, call->site->id);
        TEXT(call, location->function), NUMBER(call, kind);
    }
}

static void show_module(FILE *out, const struct module *module)
{
    fprintf(out, "\nmodule %u build_id=%s", module->id, build_id_format(&module->build_id).text);
    NUMBER(module, kind), TEXT(module, path), NUMBER(module, is_system), NUMBER(module, pid);
    NUMBER(module, inner_pid), TEXT(module, problem), NUMBER(module, modified_at);
}

static void show_site(FILE *out, const struct site *site)
{
    fprintf(out, "\nsite %u module=%u", site->id, site->module->id);
    NUMBER(site, address), NUMBER(site, function_start);
    for (const struct location *at = site->locations; at < site->locations + site->location_count; at++) {
        fputs("\n  location", out);
        TEXT(at, function), TEXT(at, file), TEXT(at, path), NUMBER(at, line), NUMBER(at, function_line);
    }
}

static void show_wait(FILE *out, const struct wait *wait)
{
    fprintf(out, "\nwait %u", wait->id);
    NUMBER(wait, kind), TEXT(wait, call), TEXT(wait, object), TEXT(wait, kernel_stack);
    NUMBER(wait, address), NUMBER(wait, timed);
    if (wait->owner)
        fprintf(out, " owner=%u", wait->owner->id);
    if (wait->owner_trace)
        fprintf(out, " owner_trace=%u", wait->owner_trace->id);
}

static void show_snapshots(FILE *out, const struct profile *profile)
{
    VECTOR_FOR_EACH (trace, &profile->traces) {
        fprintf(out, "\ntrace %u end=%d", (*trace)->id, (*trace)->end);
        for (size_t i = 0; i < (*trace)->depth; i++)
            fprintf(out, " %" PRIx64 "@%u", (*trace)->frames[i].pc, (*trace)->frames[i].site->id);
    }
    VECTOR_FOR_EACH (item, &profile->tallies) {
        const struct tally *tally = *item;
        fprintf(out, "\ntally %u thread=%u trace=%u", tally->id, tally->key.thread->id, tally->key.trace->id);
        if (tally->key.wait)
            fprintf(out, " wait=%u", tally->key.wait->id);
        NUMBER(tally, key.state), NUMBER(tally, count), NUMBER(tally, weight);
    }
    VECTOR_FOR_EACH (deadlock, &profile->deadlocks) {
        fputs("\ndeadlock", out);
        VECTOR_FOR_EACH (member, &deadlock->members)
            fprintf(out, " %u", (*member)->id);
    }
    VECTOR_FOR_EACH (sample, &profile->samples) {
        fprintf(out, "\nsample tally=%u", sample->tally->id);
        NUMBER(sample, time), NUMBER(sample, weight);
    }
}

static char *content_of(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    CLEANUP(loaded_free) struct loaded loaded = load(fd);
    if (loaded.error)
        return xstrdup(loaded.error->message);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    const struct profile *profile = loaded.profile;
    show_run(out, profile);
    VECTOR_FOR_EACH (thread, &profile->threads)
        show_thread(out, *thread, profile->events.count);
    VECTOR_FOR_EACH (module, &profile->modules)
        show_module(out, *module);
    VECTOR_FOR_EACH (site, &profile->sites)
        show_site(out, *site);
    VECTOR_FOR_EACH (wait, &profile->waits)
        show_wait(out, *wait);
    show_snapshots(out, profile);
    fputc('\n', out);
    fclose(out);
    return text;
}

static void assert_opens_whole(const char *name)
{
    AUTO_FREE char *recording = text_format("tests/recording/%s.hstack", name);
    AUTO_FREE char *listing = text_format("tests/recording/%s.txt", name);
    AUTO_FREE char *wanted = file_read_all(AT_FDCWD, listing, SIZE_MAX, NULL);
    AUTO_FREE char *content = content_of(recording);
    assert_non_null(wanted);
    assert_string_equal(content, wanted);
}

static void a_real_run_of_version_1_opens_whole(void **state)
{
    (void)state;
    assert_opens_whole("version-1");
}

static void every_field_of_version_1_is_read(void **state)
{
    (void)state;
    assert_opens_whole("version-1-every-field");
}

int main(int count, char **arguments)
{
    if (count == 2) {
        AUTO_FREE char *content = content_of(arguments[1]);
        return fputs(content, stdout) < 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_real_run_of_version_1_opens_whole),
        cmocka_unit_test(every_field_of_version_1_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
