/* Tests that recordings read back as they were written, and that damaged ones fail cleanly. */
#include "../recording/everything.h"
#include "../recording/harness.h"
#include "hstack/base/file.h"
#include "hstack/counters/usage_monitor.h"
#include "hstack/recording/format.h"
#include "hstack/source/sampler.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cmocka.h>

enum { MAGIC_SIZE = sizeof RECORDING_MAGIC - 1, HEADER_SIZE = 16 };

struct recorded {
    struct loaded live;
    struct recording_writer *writer;
    int fd;
};

static struct recorded start_recording(void)
{
    struct recorded recorded = {loaded_empty(), .fd = new_file(NULL, 0)};
    assert_null(recording_writer_open(recorded.live.profile, recorded.fd, &recorded.writer));
    return recorded;
}

static void finish(struct recorded *recorded)
{
    assert_null(recording_writer_close(TAKE(recorded->writer)));
}

static void recorded_free(struct recorded *recorded)
{
    if (recorded->writer)
        error_free(recording_writer_close(recorded->writer));
    loaded_free(&recorded->live);
    close(recorded->fd);
}

static struct recorded record_everything(void)
{
    struct recorded recorded = start_recording();
    add_everything(recorded.live.profile);
    finish(&recorded);
    return recorded;
}

static struct bytes content_of(int fd)
{
    struct bytes content = {0};
    lseek(fd, 0, SEEK_SET);
    content.items = (uint8_t *)file_read_rest(fd, SIZE_MAX, &content.count);
    return content;
}

static struct bytes records_of(int fd)
{
    CLEANUP(chunk_stream_free) struct chunk_stream stream = {.fd = fd};
    CLEANUP(bytes_free) struct bytes chunk = {0};
    struct bytes records = {0};
    lseek(fd, MAGIC_SIZE, SEEK_SET);
    struct error *error = chunk_stream_read_header(&stream);
    while (!error && !(error = chunk_stream_read(&stream, &chunk)))
        bytes_append(&records, chunk.items, chunk.count);
    error_free(error);
    return records;
}

static struct bytes everything_as(struct bytes (*form)(int fd))
{
    CLEANUP(recorded_free) struct recorded recorded = record_everything();
    return form(recorded.fd);
}

static struct loaded load_and_close(int file)
{
    AUTO_CLOSE int fd = file;
    return load(fd);
}

static void assert_same_in_every_view(const struct profile *live, const struct profile *loaded)
{
    size_t live_size, loaded_size;
    AUTO_FREE char *live_text = show_every_way(live, &live_size);
    AUTO_FREE char *loaded_text = show_every_way(loaded, &loaded_size);
    for (size_t i = 0; i < MIN(live_size, loaded_size); i++)
        if (live_text[i] != loaded_text[i])
            fail_msg("live: %.200s\nloaded: %.200s", live_text + i - MIN(i, 100),
                     loaded_text + i - MIN(i, 100));
    assert_int_equal(live_size, loaded_size);
}

static void assert_says(const struct error *error, const char *words)
{
    if (!error || !strstr(error->message, words))
        fail_msg("\"%s\" lacks \"%s\"", error ? error->message : "no error", words);
}

static void a_recording_reads_as_its_profile_did_in_every_view(void **state)
{
    (void)state;
    CLEANUP(recorded_free) struct recorded recorded = record_everything();
    CLEANUP(loaded_free) struct loaded loaded = load(recorded.fd);
    assert_null(loaded.error);
    assert_same_in_every_view(recorded.live.profile, loaded.profile);

    struct profile *profile = loaded.profile;
    profile->run.single = recorded.live.profile->run.single = true;
    assert_same_in_every_view(recorded.live.profile, profile);
    assert_string_equal(profile->threads.items[1]->name, "renamed");
    assert_true(profile->threads.items[2]->ended);
    assert_int_equal(profile->threads.items[2]->usage.wall_ns, SECOND);
    assert_true(profile->threads.items[1]->counts[1].coverage == 1.0 / 3);
    assert_int_equal(profile->threads.items[0]->detail->list.items[1].kind, CALL_TAIL);
    assert_int_equal(profile->modules.items[0]->modified_at, 1600000000 * SECOND);
    assert_string_equal(profile->modules.items[1]->problem, "its debug file is of another build");
    assert_int_equal(profile->samples.items[1].time, 400);
    assert_int_equal(profile->samples.items[2].weight, 3);
    assert_int_equal(profile->samples.items[3].link, LINK_UNKNOWN);
    assert_int_equal(profile->samples.items[4].link, LINK_NO_SLEEP);
    assert_int_equal(profile->run.triggered_at, SECOND);
    assert_int_equal(profile->deadlocks.items[1].outsiders->items->line, 88);
    assert_int_equal(profile->deadlocks.items[1].members.items[0]->key.wait->peers->items[1].depth, 1);
}

static void a_deadlock_and_unsampled_time_are_in_the_file_after_their_tick(void **state)
{
    (void)state;
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    struct profile *profile = recorded.live.profile;
    struct thread *thread = profile_add_thread(profile, profile_add_process(profile, 7, "app"), 7, "app");
    const struct wait *wait = profile_wait(profile, &(struct wait){.kind = WAIT_MUTEX, .owner = thread});
    const struct trace *trace = profile_trace(profile, NULL, 0, TRACE_UNSAMPLED_HARM);
    profile_add_sample(profile, (struct tally_key){thread, trace, wait, STATE_WAITING}, 0, 1);
    struct deadlock *deadlock = VECTOR_PUSH(&profile->deadlocks, (struct deadlock){0});
    VECTOR_PUSH(&deadlock->members, thread->latest);
    assert_null(profile_end_tick(profile));

    CLEANUP(bytes_free) struct bytes so_far = content_of(recorded.fd);
    CLEANUP(loaded_free) struct loaded loaded = load_and_close(new_file(so_far.items, so_far.count));
    assert_says(loaded.error, "cut short");
    assert_int_equal(loaded.profile->deadlocks.count, 1);
    assert_int_equal(loaded.profile->traces.items[0]->end, TRACE_UNSAMPLED_HARM);
}

static pid_t start_target(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, getppid());
        for (;; usleep(1000))
            for (uint64_t end = clock_now() + MILLISECOND; clock_now() < end;)
                ;
    }
    return pid;
}

static void a_live_run_reads_the_same_in_every_view(void **state)
{
    (void)state;
    pid_t pid = start_target();
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    struct selection selection = {.pids = {&pid, 1}};
    struct sampler_options options = {.count = 100, .interval = MILLISECOND};
    struct usage_monitor *monitor;
    struct source *source;
    assert_null(usage_monitor_open(recorded.live.profile, &selection, NULL, COUNTERS_TABLE, &monitor));
    assert_null(sampler_open(recorded.live.profile, recorded.live.store, &selection, &options, &source));
    while (!source->finished)
        assert_null(source->advance(source, NEVER));
    usage_monitor_read(monitor);
    source->close(source);
    usage_monitor_close(monitor);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    finish(&recorded);

    CLEANUP(loaded_free) struct loaded loaded = load(recorded.fd);
    assert_null(loaded.error);
    assert_int_equal(loaded.profile->samples.count, 100);
    assert_same_in_every_view(recorded.live.profile, loaded.profile);
}

/* A new member of one of these structs needs a new row at the end of its table in format.c. */
static void the_layouts_leave_out_no_word_of_the_plain_structs(void **state)
{
    (void)state;
    const struct record_layout *layouts[] = {&run_layout, &event_layout, &usage_layout, &count_layout,
                                             &location_layout};
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
        uint64_t words = 0;
        for (size_t j = 0; j < layouts[i]->count; j++)
            words |= UINT64_C(1) << layouts[i]->fields[j].offset / 8;
        assert_int_equal(words, (UINT64_C(1) << layouts[i]->size / 8) - 1);
    }
}

static void generated_code_has_its_name_so_far_after_a_kill_and_its_last_one_at_the_end(void **state)
{
    (void)state;
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    struct profile *profile = recorded.live.profile;
    profile->run.interval = SECOND;
    struct module *jit = profile_add_module(profile, MODULE_ANONYMOUS, "[anonymous]");
    jit->pid = getpid();
    AUTO_FREE char *path = text_format("/tmp/perf-%d.map", jit->pid);
    AUTO_CLOSE int map = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    dprintf(map, "1000 100 early\n");
    profile_site(profile, jit, 0x1010);
    profile_site(profile, jit, 0x2010);
    assert_null(profile_end_tick(profile));
    unlink(path);

    CLEANUP(loaded_free) struct loaded killed = load(recorded.fd);
    assert_string_equal(killed.profile->sites.items[0]->locations->function, "early");
    assert_null(killed.profile->sites.items[1]->locations->function);

    dprintf(map, "2000 100 late\n");
    finish(&recorded);
    CLEANUP(loaded_free) struct loaded whole = load(recorded.fd);
    assert_string_equal(whole.profile->sites.items[1]->locations->function, "late");
    assert_int_equal(whole.profile->sites.items[1]->function_start, 0x2000);
}

static void argument_values_are_left_out(void **state)
{
    (void)state;
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    add_everything(recorded.live.profile);
    struct call *call = recorded.live.profile->threads.items[0]->detail->list.items;
    call->arguments = NEW(struct argument, TEXT("password"), xstrdup("hunter2"));
    call->argument_count = 1;
    finish(&recorded);

    CLEANUP(bytes_free) struct bytes with_values = content_of(recorded.fd);
    CLEANUP(bytes_free) struct bytes without = everything_as(content_of);
    assert_int_equal(with_values.count, without.count);
    assert_memory_equal(with_values.items, without.items, without.count);
}

static void an_unfinished_recording_holds_its_ticks_and_usage(void **state)
{
    (void)state;
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    add_everything(recorded.live.profile);
    CLEANUP(loaded_free) struct loaded loaded = load(recorded.fd);
    assert_says(loaded.error, "run.hstack is cut short");
    assert_says(loaded.error, "The 5 snapshots of its first 2.0 s were read.");
    assert_int_equal(loaded.profile->threads.items[1]->usage.cpu_ns, SECOND);
}

static void a_cut_at_any_byte_is_named_and_keeps_the_chunks_before(void **state)
{
    (void)state;
    CLEANUP(bytes_free) struct bytes file = everything_as(content_of);
    size_t samples = 0;
    for (size_t size = MAGIC_SIZE; size < file.count; size++) {
        CLEANUP(loaded_free) struct loaded loaded = load_and_close(new_file(file.items, size));
        assert_says(loaded.error, "is cut short");
        assert_in_range(loaded.profile->samples.count, samples, 8);
        samples = loaded.profile->samples.count;
    }
    assert_int_equal(samples, 8);
}

static void a_flipped_bit_anywhere_is_named(void **state)
{
    (void)state;
    CLEANUP(bytes_free) struct bytes file = everything_as(content_of);
    for (size_t at = MAGIC_SIZE; at < file.count; at++) {
        file.items[at] ^= 1 << at % 8;
        CLEANUP(loaded_free) struct loaded loaded = load_and_close(new_file(file.items, file.count));
        assert_says(loaded.error, "wrong checksum");
        file.items[at] ^= 1 << at % 8;
    }
}

static void a_missing_chunk_is_noticed(void **state)
{
    (void)state;
    CLEANUP(bytes_free) struct bytes file = everything_as(content_of);
    uint8_t *first = file.items + HEADER_SIZE;
    size_t size = HEADER_SIZE + first[0] + 256 * first[1];
    memmove(first, first + size, file.count - HEADER_SIZE - size);
    CLEANUP(loaded_free) struct loaded loaded = load_and_close(new_file(file.items, file.count - size));
    assert_says(loaded.error, "the chunk at byte 16 has a wrong checksum");
}

static void mutated_records_load_or_fail_cleanly_and_show_in_every_view(void **state)
{
    (void)state;
    CLEANUP(bytes_free) struct bytes records = everything_as(records_of);
    unsigned short seed[3] = {1, 2, 3};
    size_t whole = 0, refused = 0;
    for (int round = 0; round < 400; round++) {
        AUTO_FREE uint8_t *mutant = xmemdup(records.items, records.count, records.count);
        for (int changes = 1 + round % 3; changes > 0; changes--) {
            size_t at = nrand48(seed) % records.count;
            mutant[at] = (uint8_t)(nrand48(seed) % (round % 2 ? 256 : 4));
        }
        CLEANUP(loaded_free) struct loaded loaded = load_and_close(file_of_records(mutant, records.count));
        free(show_every_way(loaded.profile, &(size_t){0}));
        ++*(loaded.error ? &refused : &whole);
    }
    assert_true(whole > 40 && refused > 40);
}

struct part {
    const struct record_layout *layout;
    void *object;
};

enum { PART_COUNT = 10 };

static struct part part_of(struct profile *profile, size_t index)
{
    struct thread *thread = profile->threads.items[1];
    const struct part parts[PART_COUNT] = {
        {&run_layout, &profile->run},
        {&usage_layout, &profile->total},
        {&usage_layout, &thread->usage},
        {&process_layout, thread->process},
        {&thread_layout, thread},
        {&event_layout, &profile->events.items[1]},
        {&location_layout, &profile->sites.items[0]->locations[1]},
        {&wait_layout, profile->waits.items[0]},
        {&peer_layout, (void *)profile->waits.items[profile->waits.count - 1]->peers->items},
        {&peer_layout, (void *)profile->deadlocks.items[1].outsiders->items},
    };
    return parts[index];
}

/* False if the part has no such field. */
static bool show_with_extreme(size_t part_index, size_t field_index, bool is_greatest)
{
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    struct profile *profile = recorded.live.profile;
    profile->listeners.items[0]->tick_ended = NULL; /* so that nothing is written before the change */
    add_everything(profile);
    struct part part = part_of(profile, part_index);
    if (field_index == part.layout->count)
        return false;
    const struct record_field *field = &part.layout->fields[field_index];
    uint64_t greatest =
        field->type == FIELD_TEXT ? (uintptr_t)TEXT("") : UINT64_MAX >> (64 - 8 * field->size);
    field_set(field, part.object, is_greatest ? greatest : 0);
    finish(&recorded);

    CLEANUP(loaded_free) struct loaded loaded = load(recorded.fd);
    if (loaded.error)
        assert_says(loaded.error, "has a malformed");
    size_t size;
    free(show_every_way(loaded.profile, &size));
    assert_in_range(size, 1, 1 << 20);
    return true;
}

static void every_view_stands_the_least_and_the_greatest_value_of_each_field(void **state)
{
    (void)state;
    for (size_t part = 0; part < PART_COUNT; part++)
        for (size_t field = 0; show_with_extreme(part, field, false); field++)
            show_with_extreme(part, field, true);
}

static void unknown_records_and_fields_are_passed_over_and_absent_ones_are_zero(void **state)
{
    (void)state;
    /* clang-format off */
    static const uint8_t records[] = {
        RECORD_TEXT, 1, 'p',
        99, 3, 0xff, 0xff, 0xff,
        RECORD_PROCESS, 8, 0, 42, 1, 0, 0, 0, 7, 7,
        RECORD_THREAD, 5, 0, 0, 43, 1, 1,
        RECORD_TRACE, 3, 77, 0, 9,
        RECORD_TALLY, 5, 0, 0, 0, STATE_RUNNING, 9,
        RECORD_SAMPLES, 1, SAMPLE_HAS_TALLY,
        RECORD_END, 0,
    };
    /* clang-format on */
    CLEANUP(loaded_free) struct loaded loaded = load_and_close(file_of_records(records, sizeof records));
    assert_null(loaded.error);
    const struct tally *tally = loaded.profile->samples.items[0].tally;
    assert_int_equal(tally->key.thread->process->pid, 42);
    assert_int_equal(tally->key.thread->tid, 43);
    assert_int_equal(tally->key.thread->signal, 0);
    assert_int_equal(tally->key.trace->end, TRACE_NOT_RECORDED);
}

static void counts_beyond_their_record_are_refused(void **state)
{
    (void)state;
    static const uint8_t records[] = {RECORD_TRACE, 7, 0, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f};
    CLEANUP(loaded_free) struct loaded loaded = load_and_close(file_of_records(records, sizeof records));
    assert_says(loaded.error, "malformed trace record");
}

/* The stack is tiny once compressed, and has two million calls. */
static void add_recursion(struct profile *profile)
{
    enum { DEPTH = 20000, INLINED = 100 };
    struct site *site = profile_site(profile, profile_add_module(profile, MODULE_FILE, "/deep"), 0x10);
    site->locations = xcalloc(site->location_count = INLINED, sizeof *site->locations);
    AUTO_FREE struct frame *frames = xmalloc(DEPTH * sizeof *frames);
    for (size_t i = 0; i < DEPTH; i++)
        frames[i] = (struct frame){0x10, site};
    profile_trace(profile, frames, DEPTH, TRACE_COMPLETE);
}

static void a_small_file_cannot_ask_for_much_memory_yet_all_that_is_written_opens(void **state)
{
    (void)state;
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    add_recursion(recorded.live.profile);
    finish(&recorded);
    CLEANUP(loaded_free) struct loaded padded = load(recorded.fd);
    assert_null(padded.error);
    assert_int_equal(padded.profile->traces.items[0]->depth, 20000);

    CLEANUP(bytes_free) struct bytes records = records_of(recorded.fd);
    CLEANUP(loaded_free) struct loaded bomb = load_and_close(file_of_records(records.items, records.count));
    assert_says(bomb.error, "unpacks to far more than a recording of its size");
    assert_int_equal(bomb.profile->sites.items[0]->location_count, 1);
}

static void idle_threads_take_little_room_and_are_written_without_ticks(void **state)
{
    (void)state;
    enum { THREADS = 1000, TICKS = 1500 };
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    struct profile *profile = recorded.live.profile;
    profile->keeps_samples = false;
    struct process *process = profile_add_process(profile, 1, "idle");
    const struct trace *trace = profile_trace(profile, NULL, 0, TRACE_NOT_RECORDED);
    for (int i = 0; i < THREADS; i++)
        profile_add_thread(profile, process, 1 + i, "idle");
    for (uint64_t tick = 0; tick < TICKS; tick++)
        VECTOR_FOR_EACH (thread, &profile->threads)
            profile_add_sample(profile, (struct tally_key){*thread, trace, NULL, STATE_WAITING},
                               tick * 10000019, TICK);
    assert_true(lseek(recorded.fd, 0, SEEK_CUR) > HEADER_SIZE);
    finish(&recorded);
    assert_in_range(lseek(recorded.fd, 0, SEEK_CUR), 0, THREADS * TICKS / 20);

    CLEANUP(loaded_free) struct loaded loaded = loaded_empty();
    loaded.profile->keeps_samples = false;
    load_into(&loaded, recorded.fd, NULL);
    assert_null(loaded.error);
    assert_int_equal(loaded.profile->tallies.items[THREADS - 1]->count, TICKS);
}

static void a_selection_keeps_only_its_threads(void **state)
{
    (void)state;
    CLEANUP(recorded_free) struct recorded recorded = record_everything();
    CLEANUP(loaded_free) struct loaded loaded = loaded_empty();
    load_into(&loaded, recorded.fd, &(struct selection){.tids = {(pid_t[]){4082}, 1}});
    assert_null(loaded.error);
    assert_int_equal(loaded.profile->processes.count, 1);
    assert_int_equal(loaded.profile->threads.count, 1);
    assert_int_equal(loaded.profile->samples.count, 2);
    assert_int_equal(loaded.profile->samples.items[1].time, 2 * SECOND);
    assert_int_equal(loaded.profile->deadlocks.count, 0);
}

static void a_failure_to_write_is_told_once(void **state)
{
    (void)state;
    CLEANUP(recorded_free) struct recorded recorded = start_recording();
    AUTO_CLOSE int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
    dup2(full, recorded.fd);
    add_facts(recorded.live.profile);
    struct error *error = profile_end_tick(recorded.live.profile);
    assert_says(error, "cannot write the recording: No space left on device");
    error_free(error);
    finish(&recorded);
}

/* The fuzzer starts from these records. */
static int write_seed(const char *path)
{
    CLEANUP(bytes_free) struct bytes records = everything_as(records_of);
    AUTO_FCLOSE FILE *out = fopen(path, "we");
    return !out || fwrite(records.items, records.count, 1, out) != 1;
}

int main(int count, char **arguments)
{
    if (count == 3 && strcmp(arguments[1], "--seed") == 0)
        return write_seed(arguments[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_reads_as_its_profile_did_in_every_view),
        cmocka_unit_test(a_deadlock_and_unsampled_time_are_in_the_file_after_their_tick),
        cmocka_unit_test(a_live_run_reads_the_same_in_every_view),
        cmocka_unit_test(the_layouts_leave_out_no_word_of_the_plain_structs),
        cmocka_unit_test(generated_code_has_its_name_so_far_after_a_kill_and_its_last_one_at_the_end),
        cmocka_unit_test(argument_values_are_left_out),
        cmocka_unit_test(an_unfinished_recording_holds_its_ticks_and_usage),
        cmocka_unit_test(a_cut_at_any_byte_is_named_and_keeps_the_chunks_before),
        cmocka_unit_test(a_flipped_bit_anywhere_is_named),
        cmocka_unit_test(a_missing_chunk_is_noticed),
        cmocka_unit_test(mutated_records_load_or_fail_cleanly_and_show_in_every_view),
        cmocka_unit_test(every_view_stands_the_least_and_the_greatest_value_of_each_field),
        cmocka_unit_test(unknown_records_and_fields_are_passed_over_and_absent_ones_are_zero),
        cmocka_unit_test(counts_beyond_their_record_are_refused),
        cmocka_unit_test(a_small_file_cannot_ask_for_much_memory_yet_all_that_is_written_opens),
        cmocka_unit_test(idle_threads_take_little_room_and_are_written_without_ticks),
        cmocka_unit_test(a_selection_keeps_only_its_threads),
        cmocka_unit_test(a_failure_to_write_is_told_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
