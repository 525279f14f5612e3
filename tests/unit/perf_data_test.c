/* perf.data files that this machine's perf cannot be made to write, built record by record in pipe mode. */
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/perf/perf_record.h"
#include "hstack/source/saved.h"
#include "hstack/symbolize/resolve.h"

#include <linux/perf_event.h>
#include <setjmp.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { ATTRIBUTES = 64, BUILD_ID = 67, ROUND = 68, HARDWARE_TRACE = 71, UPDATE = 78, FEATURE = 80 };
enum { CODE = 0x400000, FIRST_ID = 11, SECOND_ID = 22, BUILD_ID_HAS_SIZE = 1 << 15 };

struct fixture {
    int fd;
    struct debug_search search;
    struct profile *profile;
    struct image_store *store;
    struct error *error;
};

struct trailer {
    uint32_t pid, tid;
    uint64_t time, id;
};

static void put(struct fixture *file, uint32_t type, uint16_t misc, const void *body, size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    assert_int_equal(write(file->fd, &header, sizeof header), sizeof header);
    assert_int_equal(write(file->fd, body, size), size);
}

static void put_event(struct fixture *file, uint64_t id, const char *name, uint64_t read_format)
{
    struct {
        struct perf_event_attr attributes;
        uint64_t id;
    } event = {{.size = sizeof event.attributes,
                .read_format = read_format,
                .sample_id_all = true,
                .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                               PERF_SAMPLE_PERIOD},
               id};
    put(file, ATTRIBUTES, 0, &event, sizeof event);
    struct {
        uint64_t kind, id;
        char name[32];
    } update = {2, id};
    snprintf(update.name, sizeof update.name, "%s", name);
    put(file, UPDATE, 0, &update, sizeof update);
}

static void put_sample(struct fixture *file, uint64_t id, uint32_t pid, uint64_t time, uint64_t period)
{
    uint64_t fields[] = {CODE + 16, pid | (uint64_t)pid << 32, time, id, period};
    put(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, fields, sizeof fields);
}

static void put_mapping(struct fixture *file, uint32_t pid, uint64_t time, const char *path)
{
    struct {
        uint32_t pid, tid;
        uint64_t start, size, offset;
        char path[32];
        struct trailer trailer;
    } mapping = {pid, pid, CODE, 4096, .trailer = {pid, pid, time, FIRST_ID}};
    snprintf(mapping.path, sizeof mapping.path, "%s", path);
    put(file, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, &mapping, sizeof mapping);
}

static void put_exec(struct fixture *file, uint32_t pid, uint64_t time, const char *name)
{
    struct {
        uint32_t pid, tid;
        char name[16];
        struct trailer trailer;
    } exec = {pid, pid, .trailer = {pid, pid, time, FIRST_ID}};
    snprintf(exec.name, sizeof exec.name, "%s", name);
    put(file, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, &exec, sizeof exec);
}

static void put_task(struct fixture *file, uint32_t type, uint32_t pid, uint32_t parent, uint64_t time)
{
    struct {
        uint32_t pid, parent_pid, tid, parent_tid;
        uint64_t time;
        struct trailer trailer;
    } task = {pid, parent, pid, parent, time, {pid, pid, time, FIRST_ID}};
    put(file, type, 0, &task, sizeof task);
}

static void load(struct fixture *file, const char *event)
{
    lseek(file->fd, 8, SEEK_SET);
    file->error = perf_data_load(file->profile, file->store, file->fd,
                                 &(struct saved_options){.path = "test", .event = event});
}

/* The samples in the order in which they were taken, as "name:module*weight". */
static void assert_samples(const struct fixture *file, const char *wanted)
{
    AUTO_FREE char *text = xstrdup("");
    VECTOR_FOR_EACH (sample, &file->profile->samples) {
        const struct tally_key *key = &sample->tally->key;
        AUTO_FREE char *before = text;
        text = text_format("%s%s%s:%s*%d", before, *before ? " " : "", key->thread->name,
                           module_name(key->trace->frames[0].site->module), (int)sample->weight);
    }
    assert_string_equal(text, wanted);
}

static bool has_note(const struct fixture *file, const char *part)
{
    VECTOR_FOR_EACH (note, &file->profile->notes)
        if (strstr(*note, part))
            return true;
    return false;
}

static int set_up(void **state)
{
    struct fixture *file = *state =
        NEW(struct fixture, .fd = memfd_create("perf.data", 0), .profile = profile_new());
    file->store = image_store_new(file->profile, &file->search);
    file->profile->keeps_samples = true;
    return write(file->fd, "PERFILE2\20\0\0\0\0\0\0\0", 16) != 16;
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *file = *state;
    error_free(file->error);
    image_store_free(file->store);
    profile_free(file->profile);
    return close(file->fd);
}

static void a_mapping_that_comes_a_round_late_still_precedes_its_sample(void **state)
{
    struct fixture *file = *state;
    put_event(file, FIRST_ID, "cycles", 0);
    put_exec(file, 5, 1, "host");
    put_mapping(file, 5, 2, "/none/old");
    put_sample(file, FIRST_ID, 5, 30, 3);
    put(file, ROUND, 0, "", 0);
    put_sample(file, FIRST_ID, 5, 10, 1);
    put_mapping(file, 5, 20, "/none/new");
    put(file, ROUND, 0, "", 0);
    load(file, NULL);
    assert_null(file->error);
    assert_samples(file, "host:old*1 host:new*3");
}

enum { ROUND_LENGTH = 10000, MANY_SAMPLES = 5 * ROUND_LENGTH };

/* Two CPUs take turns, and each sample's period is its time. Now and then a record puts the rest out of line.
 */
static void put_many_samples(struct fixture *file)
{
    put_event(file, FIRST_ID, "cycles", 0);
    for (uint64_t start = 1; start <= MANY_SAMPLES; start += ROUND_LENGTH) {
        for (uint64_t cpu = 0; cpu < 2; cpu++)
            for (uint64_t time = start + cpu; time < start + ROUND_LENGTH; time += 2)
                put_sample(file, FIRST_ID, 5, time, time);
        put(file, ROUND, 0, "half", 4);
    }
}

static void samples_that_wait_while_megabytes_are_read_come_out_whole_and_in_order(void **state)
{
    struct fixture *file = *state;
    put_many_samples(file);
    load(file, NULL);
    assert_null(file->error);
    assert_int_equal(file->profile->samples.count, MANY_SAMPLES);
    for (size_t i = 0; i < MANY_SAMPLES; i++)
        assert_int_equal(file->profile->samples.items[i].weight, i + 1);
}

static int file_being_read;

static void truncate_file(struct listener *listener, struct thread *thread)
{
    (void)listener, (void)thread;
    assert_int_equal(ftruncate(file_being_read, 0), 0);
}

static void a_file_that_is_emptied_while_it_is_read_is_called_cut_short(void **state)
{
    struct fixture *file = *state;
    struct listener listener = {.thread_added = truncate_file};
    VECTOR_PUSH(&file->profile->listeners, &listener);
    file_being_read = file->fd;
    put_many_samples(file);
    load(file, NULL);
    assert_in_range(file->profile->samples.count, ROUND_LENGTH, MANY_SAMPLES - 1);
    assert_non_null(strstr(file->error->message, "cut short"));
}

static void a_fork_keeps_the_mappings_and_an_exec_drops_them(void **state)
{
    struct fixture *file = *state;
    put_event(file, FIRST_ID, "cycles", 0);
    put_exec(file, 5, 1, "shell");
    put_mapping(file, 5, 2, "/none/sh");
    put_task(file, PERF_RECORD_FORK, 6, 5, 3);
    put_sample(file, FIRST_ID, 6, 4, 1);
    put_exec(file, 6, 5, "tool");
    put_sample(file, FIRST_ID, 6, 6, 2);
    put_mapping(file, 6, 7, "/none/tool");
    put_sample(file, FIRST_ID, 6, 8, 3);
    put_sample(file, FIRST_ID, 5, 9, 4);
    load(file, NULL);
    assert_samples(file, "shell:sh*1 tool:[anonymous]*2 tool:tool*3 shell:sh*4");
}

static void a_reused_pid_is_another_process(void **state)
{
    struct fixture *file = *state;
    put_event(file, FIRST_ID, "cycles", 0);
    put_exec(file, 4, 1, "parent");
    put_exec(file, 5, 2, "first");
    put_mapping(file, 5, 3, "/none/first");
    put_task(file, PERF_RECORD_EXIT, 5, 4, 4);
    put_sample(file, FIRST_ID, 5, 5, 1);
    put_task(file, PERF_RECORD_FORK, 5, 4, 6);
    put_sample(file, FIRST_ID, 5, 7, 2);
    load(file, NULL);
    assert_samples(file, "first:first*1 parent:[anonymous]*2");
    assert_int_equal(file->profile->processes.count, 2);
}

static void both_kinds_of_core_count_as_one_event(void **state)
{
    struct fixture *file = *state;
    put_event(file, FIRST_ID, "cpu_atom/cycles/P", 0);
    put_event(file, SECOND_ID, "cpu_core/cycles/P", 0);
    put_event(file, 33, "cpu_core/instructions/", 0);
    put_sample(file, FIRST_ID, 5, 1, 1);
    put_sample(file, SECOND_ID, 5, 2, 2);
    put_sample(file, 33, 5, 3, 3);
    load(file, "cpu-cycles");
    assert_samples(file, ":[anonymous]*1 :[anonymous]*2");
    assert_string_equal(file->profile->run.sampled_event, "cycles");
}

static void put_losses(struct fixture *file, uint64_t read_format)
{
    put_event(file, FIRST_ID, "cycles", read_format);
    put_sample(file, FIRST_ID, 5, 1, 1);
    put(file, PERF_RECORD_LOST, 0, (uint64_t[]){FIRST_ID, 7, 0, 2, FIRST_ID}, 40);
    put(file, PERF_RECORD_LOST_SAMPLES, 0, (uint64_t[]){9, 0, 0, FIRST_ID}, 32);
    load(file, NULL);
}

static void losses_of_the_ring_and_of_the_hardware_add_up(void **state)
{
    struct fixture *file = *state;
    put_losses(file, 0);
    assert_int_equal(file->profile->run.lost_samples, 16);
}

static void a_final_total_of_losses_is_not_counted_twice(void **state)
{
    struct fixture *file = *state;
    put_losses(file, FORMAT_LOST);
    assert_int_equal(file->profile->run.lost_samples, 9);
}

static void unknown_records_and_hardware_traces_are_skipped_and_named(void **state)
{
    struct fixture *file = *state;
    put_event(file, FIRST_ID, "cycles", 0);
    put(file, 57, 0, "odd size", 9);
    put(file, HARDWARE_TRACE, 0, (uint64_t[]){5, 0, 0, 0, 0}, 40);
    assert_int_equal(write(file->fd, "trace", 5), 5);
    put_sample(file, FIRST_ID, 5, 1, 6);
    load(file, NULL);
    assert_null(file->error);
    assert_samples(file, ":[anonymous]*6");
    assert_true(has_note(file, "type 57"));
    assert_true(has_note(file, "hardware trace"));
}

static void a_record_of_no_size_ends_the_file_and_keeps_what_came_before(void **state)
{
    struct fixture *file = *state;
    put_event(file, FIRST_ID, "cycles", 0);
    put_sample(file, FIRST_ID, 5, 1, 6);
    assert_int_equal(write(file->fd, (char[64]){0}, 64), 64);
    load(file, NULL);
    assert_samples(file, ":[anonymous]*6");
    assert_non_null(strstr(file->error->message, "damaged at byte"));
}

static void the_registers_of_another_architecture_are_not_unwound(void **state)
{
    struct fixture *file = *state;
    struct perf_event_attr event = {.size = sizeof event,
                                    .sample_period = 5,
                                    .sample_regs_user = 3,
                                    .sample_type =
                                        PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
    put(file, ATTRIBUTES, 0, &event, sizeof event);
    put(file, FEATURE, 0, "\6\0\0\0\0\0\0\0\10\0\0\0riscv64", 20);
    put(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
        (uint64_t[]){CODE, PERF_SAMPLE_REGS_ABI_64, 1, 2, 8, 3, 8}, 56);
    load(file, NULL);
    assert_samples(file, "swapper:[anonymous]*5");
    assert_int_equal(file->profile->traces.items[0]->frames[0].pc, CODE);
    assert_non_null(strstr(file->error->message, "another architecture, riscv64"));
}

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

/* A sample in the kernel's code, and one in a module. */
static void load_kernel_samples(struct fixture *file)
{
    struct {
        int32_t pid, tid;
        uint64_t start, size, offset;
        char path[24];
        struct trailer trailer;
    } kernel = {-1, 0, KERNEL_TEXT, 0x123457, KERNEL_TEXT, "[kernel.kallsyms]_text"};
    put_event(file, FIRST_ID, "cycles", 0);
    put(file, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &kernel, sizeof kernel);
    for (uint64_t offset = 0x100010; offset < 0x300000; offset += 0x100000)
        put(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
            (uint64_t[]){KERNEL_TEXT + offset, 0, 1, FIRST_ID, 1}, 40);
    load(file, NULL);
}

static const char *function_of_trace(const struct fixture *file, size_t index)
{
    struct site *site = file->profile->traces.items[index]->frames[0].site;
    site_resolve(site);
    assert_int_equal(site->module->kind, MODULE_KERNEL);
    return site->locations[0].function;
}

static void the_running_kernel_does_not_name_the_frames_of_another(void **state)
{
    struct fixture *file = *state;
    load_kernel_samples(file);
    assert_null(function_of_trace(file, 0));
    assert_non_null(image_store_kernel(file->store)->problem);
}

static void cached_symbols_of_another_boot_name_the_kernel_but_not_its_modules(void **state)
{
    struct fixture *file = *state;
    char cache[] = "/tmp/hstack-cache-XXXXXX";
    assert_non_null(mkdtemp(cache));
    setenv("PERF_BUILDID_DIR", cache, true);
    AUTO_FREE char *fill = text_format(
        "cd %s && mkdir -p .build-id/41/42434445464748 && printf '%%s\\n' 'ffffffff95000000 T _text' "
        "'ffffffff95100000 T wanted' 'ffffffff95100100 T next' 'ffffffff95200000 t moved\t[module]' "
        "'ffffffff95200100 t last\t[module]' >.build-id/41/42434445464748/kallsyms",
        cache);
    AUTO_FREE char *empty = text_format("rm -r %s", cache);
    assert_int_equal(system(fill), 0);

    struct {
        int32_t pid;
        char id[20];
        uint32_t id_size;
        char path[20];
    } build_id = {-1, "ABCDEFGH", 8, "[kernel.kallsyms]"};
    put(file, BUILD_ID, PERF_RECORD_MISC_KERNEL | BUILD_ID_HAS_SIZE, &build_id, sizeof build_id);
    load_kernel_samples(file);
    assert_int_equal(system(empty), 0);
    assert_string_equal(function_of_trace(file, 0), "wanted");
    assert_null(function_of_trace(file, 1));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_mapping_that_comes_a_round_late_still_precedes_its_sample),
        TEST(samples_that_wait_while_megabytes_are_read_come_out_whole_and_in_order),
        TEST(a_file_that_is_emptied_while_it_is_read_is_called_cut_short),
        TEST(a_fork_keeps_the_mappings_and_an_exec_drops_them),
        TEST(a_reused_pid_is_another_process),
        TEST(both_kinds_of_core_count_as_one_event),
        TEST(losses_of_the_ring_and_of_the_hardware_add_up),
        TEST(a_final_total_of_losses_is_not_counted_twice),
        TEST(unknown_records_and_hardware_traces_are_skipped_and_named),
        TEST(a_record_of_no_size_ends_the_file_and_keeps_what_came_before),
        TEST(the_registers_of_another_architecture_are_not_unwound),
        TEST(the_running_kernel_does_not_name_the_frames_of_another),
        TEST(cached_symbols_of_another_boot_name_the_kernel_but_not_its_modules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
