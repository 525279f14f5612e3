/* Context switches, deferred call chains and LBR call stacks, in perf.data files built record by record. */
#include "hstack/base/cleanup.h"
#include "hstack/perf/perf_record.h"
#include "hstack/source/saved.h"

#include <inttypes.h>
#include <setjmp.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { ATTRIBUTES = 64, UPDATE = 78, PID = 5, OTHER = 6, ON_CPU_ID = 11, SWITCH_ID = 22 };
enum { OUT = PERF_RECORD_MISC_SWITCH_OUT, PREEMPTED = OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };
enum { USUAL_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME };

#define USER PERF_CONTEXT_USER
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})
#define IDS(tid) (PID | (uint64_t)(tid) << 32)

static int fd;

static void put(uint32_t type, uint16_t misc, const void *body, size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    assert_int_equal(write(fd, &header, sizeof header), sizeof header);
    assert_int_equal(write(fd, body, size), size);
}

static void put_event(uint64_t id, const char *name, struct perf_event_attr attributes)
{
    attributes.size = sizeof attributes;
    attributes.sample_id_all = true;
    attributes.sample_period = 1;
    attributes.sample_type |= USUAL_FIELDS;
    struct {
        struct perf_event_attr attributes;
        uint64_t id;
    } event = {attributes, id};
    put(ATTRIBUTES, 0, &event, sizeof event);
    struct {
        uint64_t kind, id;
        char name[32];
    } update = {2, id};
    snprintf(update.name, sizeof update.name, "%s", name);
    put(UPDATE, 0, &update, sizeof update);
}

/* Generated code from 0x1000 on: without unwind tables, every chain is taken as it is. */
static void put_code(void)
{
    put(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
        WORDS(IDS(PID), 0x1000, 0x1000, 0, 0, IDS(PID), 1, ON_CPU_ID));
}

static void put_switch_events(void)
{
    put_event(ON_CPU_ID, "cycles", (struct perf_event_attr){.context_switch = true});
    put_event(SWITCH_ID, "context-switches",
              (struct perf_event_attr){PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                                       .sample_type = PERF_SAMPLE_CALLCHAIN});
    put_code();
}

static void put_switch(pid_t tid, uint64_t time, uint16_t misc)
{
    put(PERF_RECORD_SWITCH, misc, WORDS(IDS(tid), time, ON_CPU_ID));
}

static void put_sleep(pid_t tid, uint64_t time, uint64_t pc, uint16_t misc)
{
    put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(SWITCH_ID, pc, IDS(tid), time, 2, USER, pc));
    put_switch(tid, time, misc);
}

static void put_deferring_sample(uint64_t id, pid_t tid, uint64_t time, uint64_t pc, uint64_t cookie)
{
    put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
        WORDS(id, pc, IDS(tid), time, 2, CONTEXT_USER_DEFERRED, cookie));
}

static void put_deferred(pid_t tid, uint64_t time, uint64_t cookie, uint64_t pc, uint64_t caller)
{
    put(RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER,
        WORDS(cookie, 2, pc, caller, IDS(tid), time, ON_CPU_ID));
}

/* Each sample as "tid state@time*weight pc...", in a new string. */
static char *load(struct saved_options options)
{
    struct debug_search search = {0};
    struct profile *profile = profile_new();
    struct image_store *store = image_store_new(profile, &search);
    profile->keeps_samples = true;
    options.path = "test";
    lseek(fd, SAVED_MAGIC_SIZE, SEEK_SET);
    struct error *error = perf_data_load(profile, store, fd, &options);

    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    VECTOR_FOR_EACH (sample, &profile->samples) {
        const struct tally_key *key = &sample->tally->key;
        fprintf(out, "%d %s@%" PRIu64 "*%" PRIu64, key->thread->tid, thread_state_name(key->state),
                sample->time, sample->weight);
        for (size_t i = 0; i < key->trace->depth; i++)
            fprintf(out, " %" PRIx64, key->trace->frames[i].pc);
        fputs("; ", out);
    }
    fputs(error ? error->message : "", out);
    fclose(out);
    error_free(error);
    image_store_free(store);
    profile_free(profile);
    return text;
}

static void assert_loads(struct saved_options options, const char *wanted)
{
    AUTO_FREE char *text = load(options);
    assert_string_equal(text, wanted);
}

static int set_up(void **state)
{
    (void)state;
    fd = memfd_create("perf.data", 0);
    return write(fd, "PERFILE2\20\0\0\0\0\0\0\0", 16) != 16;
}

static int tear_down(void **state)
{
    (void)state;
    return close(fd);
}

static void a_wait_weighs_its_length_and_cycles_weigh_the_time_run(void **state)
{
    (void)state;
    put_switch_events();
    put_switch(PID, 100, 0);
    put_sleep(PID, 110, 0x1001, OUT);
    put_sleep(OTHER, 120, 0x1002, PREEMPTED);
    put_switch(PID, 150, 0);
    put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(ON_CPU_ID, 0x1003, IDS(PID), 157));
    put_switch(PID, 160, OUT);
    put_switch(PID, 200, 0);
    assert_loads((struct saved_options){.has_time_axis = true},
                 "5 waiting@10*40 1001; 5 running@57*17 1003; 5 waiting@60*40; 6 runnable@20*80 1002; ");
    assert_loads((struct saved_options){0}, "5 running@0*1 1003; ");
}

static void a_long_wait_is_cut_into_pieces_only_for_a_time_axis(void **state)
{
    (void)state;
    put_switch_events();
    put_sleep(PID, 100, 0x1001, OUT);
    put_switch(PID, 15000100, 0);
    assert_loads((struct saved_options){.wants_waits = true}, "5 waiting@0*15000000 1001; ");
    assert_loads((struct saved_options){.has_time_axis = true},
                 "5 waiting@0*10000000 1001; 5 waiting@10000000*5000000 1001; ");
}

static void a_wait_across_lost_records_has_no_stack(void **state)
{
    (void)state;
    put_switch_events();
    put_sleep(PID, 100, 0x1001, OUT);
    put(PERF_RECORD_LOST, 0, WORDS(ON_CPU_ID, 3, IDS(PID), 130, ON_CPU_ID));
    put_switch(PID, 150, 0);
    assert_loads((struct saved_options){.wants_waits = true}, "5 waiting@0*50; ");
}

static void put_sched_switch(pid_t tid, uint64_t time, int64_t state, pid_t next)
{
    struct __attribute__((packed)) {
        uint64_t id, ip, ids, time;
        uint32_t size;
        char common_and_comm[24];
        int32_t prev_pid, prev_prio;
        int64_t prev_state;
        char next_comm[16];
        int32_t next_pid, next_prio, padding;
    } sample = {SWITCH_ID,           0x1001,          IDS(tid), time, 68, .prev_pid = tid,
                .prev_state = state, .next_pid = next};
    put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &sample, sizeof sample);
}

static void sched_switch_alone_says_who_runs_next(void **state)
{
    (void)state;
    put_event(SWITCH_ID, "sched:sched_switch",
              (struct perf_event_attr){PERF_TYPE_TRACEPOINT, .sample_type = PERF_SAMPLE_RAW});
    put_sched_switch(PID, 100, 1, OTHER);
    put_sched_switch(OTHER, 130, 0x100, PID);
    put_sched_switch(PID, 135, 2, OTHER);
    assert_loads((struct saved_options){.wants_waits = true}, "5 waiting@0*30 1001; 6 runnable@30*5 1001; ");
}

static void deferred_frames_go_to_the_samples_with_their_thread_and_cookie(void **state)
{
    (void)state;
    put_event(ON_CPU_ID, "cycles", (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
    put_code();
    put_deferring_sample(ON_CPU_ID, PID, 100, 0x1001, 7);
    put_deferring_sample(ON_CPU_ID, OTHER, 101, 0x1002, 7);
    put_deferring_sample(ON_CPU_ID, PID, 102, 0x1001, 7);
    put_deferred(PID, 103, 7, 0x1001, 0x1100);
    put_deferring_sample(ON_CPU_ID, OTHER, 104, 0x1003, 8);
    put_deferred(OTHER, 105, 8, 0x1003, 0x1200);
    put_deferring_sample(ON_CPU_ID, PID, 106, 0x1004, 9);
    assert_loads((struct saved_options){0},
                 "5 running@0*1 1001 1100; 5 running@2*1 1001 1100; 6 running@1*1 1002; "
                 "6 running@4*1 1003 1200; 5 running@6*1 1004; ");
}

static void put_deferred_wait(void)
{
    put_switch_events();
    put_deferring_sample(SWITCH_ID, PID, 100, 0x1001, 7);
    put_switch(PID, 100, OUT);
    put_switch(PID, 150, 0);
    put_deferred(PID, 151, 7, 0x1001, 0x1100);
}

static void a_wait_gets_the_frames_that_come_after_it(void **state)
{
    (void)state;
    put_deferred_wait();
    assert_loads((struct saved_options){.wants_waits = true}, "5 waiting@0*50 1001 1100; ");
}

static void put_branches(uint64_t branch_type)
{
    put_event(ON_CPU_ID, "cycles",
              (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
                                       .branch_sample_type = branch_type | 1 << 17});
    put_code();
    /* A chain of frame pointers; then a count, the hardware's index, and from, to and flags of each branch.
     */
    put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
        WORDS(ON_CPU_ID, 0x1001, IDS(PID), 100, 3, USER, 0x1001, 0x1fff, 2, 31, 0x1110, 0x1000, 0, 0x1220,
              0x1100, 0));
}

static void an_lbr_call_stack_replaces_the_chain(void **state)
{
    (void)state;
    put_branches(PERF_SAMPLE_BRANCH_CALL_STACK);
    assert_loads((struct saved_options){0}, "5 running@0*1 1001 1110 1220; ");
}

static void other_branches_are_no_stack(void **state)
{
    (void)state;
    put_branches(PERF_SAMPLE_BRANCH_ANY);
    assert_loads((struct saved_options){0}, "5 running@0*1 1001 1fff; ");
}

static void a_first_event_with_one_late_sample_is_still_the_one_shown(void **state)
{
    (void)state;
    enum { ROUND = 68 };
    put_switch_events();
    for (uint64_t time = 100; time < 110; time++) {
        put_sleep(PID, time, 0x1001, OUT);
        put(ROUND, 0, "", 0);
    }
    assert_loads((struct saved_options){.event = "cycles"}, "test: it holds no samples of cycles");
    AUTO_FREE char *second = load((struct saved_options){0});
    assert_true(text_starts_with(second, "5 running@0*1 1001; "));
    put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(ON_CPU_ID, 0x1003, IDS(PID), 157));
    assert_loads((struct saved_options){0}, "5 running@0*1 1003; ");
}

static void any_changed_byte_gives_a_result_or_an_error(void **state)
{
    (void)state;
    put_deferred_wait();
    put_sleep(OTHER, 160, 0x1002, OUT);
    put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(ON_CPU_ID, 0x1003, IDS(PID), 170));
    off_t size = lseek(fd, 0, SEEK_END);
    srand48(1);
    for (off_t at = 16; at < size; at++) {
        uint8_t was, changed = (uint8_t)lrand48();
        assert_int_equal(pread(fd, &was, 1, at) + pwrite(fd, &changed, 1, at), 2);
        AUTO_FREE char *text = load((struct saved_options){.has_time_axis = true});
        assert_string_not_equal(text, "");
        assert_int_equal(pwrite(fd, &was, 1, at), 1);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wait_weighs_its_length_and_cycles_weigh_the_time_run),
        TEST(a_long_wait_is_cut_into_pieces_only_for_a_time_axis),
        TEST(a_wait_across_lost_records_has_no_stack),
        TEST(sched_switch_alone_says_who_runs_next),
        TEST(deferred_frames_go_to_the_samples_with_their_thread_and_cookie),
        TEST(a_wait_gets_the_frames_that_come_after_it),
        TEST(an_lbr_call_stack_replaces_the_chain),
        TEST(other_branches_are_no_stack),
        TEST(a_first_event_with_one_late_sample_is_still_the_one_shown),
        TEST(any_changed_byte_gives_a_result_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
