/* Event names, groups, scaling, the mount table and cgroup quotas, on a mock sysfs and procfs. */
#include "../../src/counters/event_set.h"
#include "../../src/counters/throttle.h"
#include "../../src/perf/pmu.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/nearest.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static char folder[] = "/tmp/hstack-event-XXXXXX";

/* Makes a file of a mock sysfs or procfs. */
static void put(const char *name, const char *text)
{
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    AUTO_FCLOSE FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static struct perf_event_attr parsed(const char *name)
{
    struct perf_event_attr attributes = {0};
    assert_null(event_name_parse(name, &attributes));
    return attributes;
}

static void assert_refused(struct error *error, const char *words)
{
    assert_non_null(error);
    if (error && (error->code != EINVAL || !strstr(error->message, words)))
        fail_msg("\"%s\" lacks \"%s\"", error->message, words);
    error_free(error);
}

static void perf_names_give_the_kernels_numbers(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        {"cycles", 0, 0},
        {"CPU-Cycles", 0, 0},
        {"branch-misses", 0, 5},
        {"cs", 1, 3},
        {"faults", 1, 2},
        {"L1-dcache-load-misses", 3, 0x10000},
        {"LLC-stores", 3, 0x102},
        {"l1i-miss", 3, 0x10001},
        {"dTLB-prefetch-misses", 3, 0x10203},
        {"branch-loads", 3, 5},
        {"r01c2", 4, 0x1c2},
        {"ref-cycles", 0, 9},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(parsed(cases[i].name).type, cases[i].type);
        assert_int_equal(parsed(cases[i].name).config, cases[i].config);
    }
}

static void modifiers_choose_a_side_of_the_kernel(void **state)
{
    (void)state;
    assert_true(parsed("cycles:u").exclude_kernel && !parsed("cycles:u").exclude_user);
    assert_true(parsed("r11:k").exclude_user && !parsed("r11:k").exclude_kernel);
    assert_false(parsed("cycles:uk").exclude_user || parsed("cycles:uk").exclude_kernel);
    assert_refused(event_name_parse("cycles:x", &(struct perf_event_attr){0}), "use :u or :k");
}

static void an_unknown_name_gets_the_nearest(void **state)
{
    (void)state;
    struct perf_event_attr attributes = {0};
    assert_refused(event_name_parse("cylces", &attributes), "Did you mean cycles");
    assert_refused(event_name_parse("page_faults:u", &attributes), "Did you mean page-faults");
    assert_refused(event_name_parse("r11111111111111111", &attributes), "unknown event");

    struct nearest nearest = {.wanted = "parse"};
    const char *names[] = {"main",   "parse_request_line", "parse_url", "parser",
                           "parser", "sparse_matrix_times"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        nearest_offer(&nearest, names[i]);
    AUTO_FREE char *list = nearest_list(&nearest);
    assert_string_equal(list, "parser, parse_url or parse_request_line");
}

/* Here libpfm4 is told which CPU it is on. The codes are those of the makers' manuals. */
static void the_cpus_own_names_come_from_libpfm4(void **state)
{
    (void)state;
#ifdef __x86_64__
    assert_int_equal(parsed("LONGEST_LAT_CACHE:MISS").type, PERF_TYPE_RAW);
    assert_int_equal(parsed("longest_lat_cache.miss:u").config & 0xffff, 0x412e);
    assert_true(parsed("longest_lat_cache.miss:u").exclude_kernel);
#else
    assert_int_equal(parsed("INST_RETIRED").config & 0xffff, 0x08);
#endif
}

static void any_list_is_read_or_refused(void **state)
{
    (void)state;
    static const char *const pieces[] = {"cs", "faults", ",", ",",  " ",   "{", "}",   ":",
                                         ":u", "/",      "=", "r1", "LLC", "-", "\xff"};
    unsigned seed = 5, accepted = 0;
    for (int round = 0; round < 150; round++) {
        AUTO_FREE char *list = xstrdup("");
        for (int i = rand_r(&seed) % 5; i >= 0; i--)
            list = reconcat(list, list, pieces[rand_r(&seed) % ARRAY_SIZE(pieces)], NULL);
        struct profile *profile = profile_new();
        struct event_set set;
        struct error *error = event_set_open(&set, profile, list);
        assert_int_equal(error ? error->code : EINVAL, EINVAL);
        assert_int_equal(profile->events.count, set.list.count);
        assert_int_equal(profile->events.count > 0, !error);
        accepted += !error;
        event_set_close(&set);
        error_free(error);
        profile_free(profile);
    }
    assert_in_range(accepted, 5, 145);
}

static void halves_of_a_ratio_share_a_group(void **state)
{
    (void)state;
    struct profile *profile = profile_new();
    struct event_set set;
    assert_null(event_set_open(&set, profile,
                               "cycles, LLC-loads,instructions,{faults,cs}:k,LLC-load-misses,cycles,"));
    const char *names[] = {"cycles", "LLC-loads", "instructions", "faults:k", "cs:k", "LLC-load-misses"};
    int leaders[] = {-1, -1, 0, -1, -1, 1};
    assert_int_equal(set.list.count, ARRAY_SIZE(names));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        assert_string_equal(profile->events.items[i].name, names[i]);
        assert_int_equal(set.list.items[i].leader, leaders[i]);
    }
    event_set_close(&set);
    profile_free(profile);
}

static void sysfs_gives_kinds_of_core_and_terms(void **state)
{
    (void)state;
    put("cpu_core/type", "4\n");
    put("cpu_core/cpus", "0-7\n");
    put("cpu_core/format/event", "config:0-7,32-35\n");
    put("cpu_core/format/edge", "config1:3\n");
    put("cpu_core/events/walks", "event=0x108,edge\n");
    put("cpu_atom/type", "10\n");
    put("cpu_atom/cpus", "8-15\n");
    put("uncore/type", "11\n");
    struct core_pmus cores = pmu_cores(folder);
    assert_int_equal(cores.count, 2);
    assert_int_equal(cores.types[0] + cores.types[1], 14);

    struct perf_event_attr attributes = {0};
    assert_null(pmu_event_find(folder, "cpu_core/walks/u", &attributes));
    assert_int_equal(attributes.config, 0x100000008);
    assert_int_equal(attributes.config1, 8);
    assert_true(attributes.exclude_kernel);
    assert_refused(pmu_event_find(folder, "cpu_core/event=0x1000/", &attributes), "fits its bits");
    assert_refused(pmu_event_find(folder, "cpu_core/evnt=1/", &attributes), "unknown term");
}

static void counts_are_scaled_only_for_missed_turns(void **state)
{
    (void)state;
    assert_int_equal(counter_combine(&(struct counter_reading){100, 40, 10}, 1, false).value, 400);
    assert_false(counter_combine(&(struct counter_reading){0, 40, 0}, 1, false).known);
    assert_true(counter_combine(&(struct counter_reading){0, 0, 0}, 1, false).known);

    struct counter_reading two_kinds[] = {{300, 40, 30}, {50, 40, 10}};
    assert_int_equal(counter_combine(two_kinds, 2, false).value, 350);
    struct event_count one_kind = counter_combine(two_kinds, 1, true);
    assert_int_equal(one_kind.value, 300);
    assert_true(one_kind.partial);
}

static void the_mount_table_has_unescaped_paths_and_skips_broken_lines(void **state)
{
    (void)state;
    put("mountinfo", "1 0 0:1 /a\\040b /mnt/c\\134d rw shared:1 master:2 - cgroup  rw,cpu\n"
                     "2 0 0:2 / /cut rw - tmpfs\n"
                     "3 0 0:3 / /e\\04 rw - tracefs none rw\n");
    AUTO_FREE char *path = text_format("%s/mountinfo", folder);
    CLEANUP(mount_table_free) struct mount_table table = mount_table_read(path);
    assert_int_equal(table.mounts.count, 2);
    const struct mount_entry *mounts = table.mounts.items;
    assert_string_equal(mounts[0].root, "/a b");
    assert_string_equal(mounts[0].mount_point, "/mnt/c\\d");
    assert_string_equal(mounts[0].type, "cgroup");
    assert_string_equal(mounts[0].options, "rw,cpu");
    assert_string_equal(mounts[1].mount_point, "/e\\04");
}

static void throttling_is_found_above_the_cgroup_in_both_versions(void **state)
{
    (void)state;
    AUTO_FREE char *mounts = text_format("1 0 0:1 / %1$s/set rw - cgroup cgroup rw,cpuset\n"
                                         "2 0 0:2 /pod %1$s/v1 rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n"
                                         "3 0 0:3 / %1$s/v2 rw - cgroup2 cgroup2 rw\n",
                                         folder);
    put("self/mountinfo", mounts);
    put("1/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/pod/app\n0::/free\n");
    put("2/cgroup", "0::/slice/a:b\n");
    put("3/cgroup", "0::/free\n");
    put("v1/cpu.cfs_quota_us", "5000\n");
    put("v1/app/cpu.cfs_quota_us", "-1\n");
    put("v1/cpu.stat", "nr_periods 1\nthrottled_time 1000\n");
    put("v2/slice/cpu.max", "5000 100000\n");
    put("v2/slice/cpu.stat", "usage_usec 1\nthrottled_usec 7\n");
    put("v2/free/cpu.max", "max 100000\n");

    struct throttles throttles = {.proc = folder};
    struct throttle *v1 = throttles_find(&throttles, 1), *v2 = throttles_find(&throttles, 2);
    assert_null(throttles_find(&throttles, 3));
    put("v1/cpu.stat", "nr_periods 2\nthrottled_time 1500\n");
    put("v2/slice/cpu.stat", "usage_usec 2\nthrottled_usec 10\n");
    assert_int_equal(throttle_time(v1, 1), 500);
    assert_int_equal(throttle_time(v2, 1), 3 * MICROSECOND);
    throttles_free(&throttles);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perf_names_give_the_kernels_numbers),
        cmocka_unit_test(modifiers_choose_a_side_of_the_kernel),
        cmocka_unit_test(an_unknown_name_gets_the_nearest),
        cmocka_unit_test(the_cpus_own_names_come_from_libpfm4),
        cmocka_unit_test(any_list_is_read_or_refused),
        cmocka_unit_test(halves_of_a_ratio_share_a_group),
        cmocka_unit_test(sysfs_gives_kinds_of_core_and_terms),
        cmocka_unit_test(counts_are_scaled_only_for_missed_turns),
        cmocka_unit_test(the_mount_table_has_unescaped_paths_and_skips_broken_lines),
        cmocka_unit_test(throttling_is_found_above_the_cgroup_in_both_versions),
    };
#ifdef __x86_64__
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
#else
    setenv("LIBPFM_FORCE_PMU", "arm_ac57", 1);
#endif
    if (!mkdtemp(folder))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures;
}
