/* Tests the report and the JSON view on made-up profiles. */
#include "made_profile.h"

#include "hstack/analysis/amount.h"

#include <json-c/json.h>
#include <locale.h>
#include <math.h>
#include <wchar.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void a_row_leads_with_the_line_that_calls_the_system(void **state)
{
    PROFILE(profile);
    add_running(profile, 60, "libc.so.6!strlen@strlen.S:9 lex@lex.c:88 main@m.c:5");
    add_running(profile, 10, "lex@lex.c:88 main@m.c:5");
    add_running(profile, 15, "[kernel]!copy libc.so.6!write save@io.c:3 main@m.c:6");
    add_running(profile, 10, "push_back@/usr/include/c++/12/vector:7 fill@v.cc:4 main@m.c:7");
    add_running(profile, 5, "linked_in_memcpy copy@c.c:2 main@m.c:8");
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text,
                 "70% +±10 +lex +lex.c:88 .*\n +86% of it in strlen \\(libc.so.6\\), from main \\(m.c:5\\)");
    assert_shows(text, "15% .* save +io.c:3 .*\n +in write \\(libc.so.6\\), down in copy \\(kernel\\)");
    assert_shows(text, "10% .* fill +v.cc:4");
    assert_shows(text, " 5% .* copy +c.c:2");
}

static void the_report_reads_no_kernel_name_that_it_does_not_show(void **state)
{
    PROFILE(profile);
    add_running(profile, 90, "lex@lex.c:88 main@m.c:5");
    add_running(profile, 5, "[kernel]!interrupt lex@lex.c:88 main@m.c:5");
    add_running(profile, 1, "[kernel]!interrupt lex@lex.c:89 main@m.c:5");
    add_waiting(profile, 4, made_thread(profile, "idle"), "[kernel]!interrupt nap@m.c:9", (struct wait){0});
    struct site *kernel = made_trace(profile, "[kernel]!interrupt", TRACE_COMPLETE)->frames[0].site;
    free(TAKE(kernel->locations));
    kernel->location_count = 0;
    profile->threads.items[0]->usage = (struct usage){true, .wall_ns = SECOND, .cpu_ns = SECOND};
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "99% .* lex +lex.c:88");
    assert_int_equal(kernel->location_count, 0);
}

static void long_names_lose_their_template_arguments_and_keep_their_operators(void **state)
{
    PROFILE(profile);
    add_running(profile, 2, "ns::Table<std::basic_string<char>,std::vector<int>>::operator<<");
    add_running(profile, 1, "ns::Pointer<std::basic_string<char>,Deleter>::operator->");
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, " ns::Table<…>::operator<<\n.* ns::Pointer<…>::operator->$");
    SHOWN(sorted, &report_format, profile, .sort = {SORT_SYMBOL}, .sort_count = 1);
    assert_shows(sorted, "Deleter");
}

static void stripped_code_is_grouped_by_function_and_names_its_build_id(void **state)
{
    PROFILE(profile);
    add_running(profile, 30, "/opt/libz.so!0x40+1 main@m.c:5");
    add_running(profile, 1, "/opt/libz.so!0x40+9 main@m.c:5");
    made_module(profile, "/opt/libz.so")->build_id = (struct build_id){2, {0xab, 0xcd}};
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "100% .* libz.so\\+0x40$");
    assert_shows(text, "/opt/libz.so.*build id abcd");

    add_running(profile, 10, "_start");
    SHOWN(with_start, &report_format, profile, ALL_STATES);
    assert_lacks(with_start, "No lines for /bin/app");
}

static void unnamed_code_has_its_nearest_named_caller(void **state)
{
    PROFILE(profile);
    add_running(profile, 20, "libz.so!0x40 libz.so!0x80 libz.so!deflate main@m.c:5");
    add_running(profile, 10, "libz.so!0x40 libz.so!0xc0 libz.so!0x80 libz.so!deflate main@m.c:5");
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "100% .* libz.so\\+0x40\n +below deflate \\(libz.so\\)$");
}

static void a_flat_profile_names_the_deepest_function_that_holds_most_of_it(void **state)
{
    PROFILE(profile);
    for (int i = 0; i < 16; i++) {
        AUTO_FREE char *stack = text_format("step%d plan plan query serve main", i);
        add_running(profile, 5, stack);
    }
    add_running(profile, 20, "reply serve main");
    SHOWN(flat, &report_format, profile, ALL_STATES);
    assert_shows(flat, "^Hot lines .*; 80% are under plan$");
    add_running(profile, 200, "reply serve main");
    SHOWN(peaked, &report_format, profile, ALL_STATES);
    assert_lacks(peaked, "are under");
}

static void generated_code_is_one_row_and_the_way_to_names_comes_first(void **state)
{
    PROFILE(profile);
    profile_add_module(profile, MODULE_ANONYMOUS, "jit")->inner_pid = 7;
    for (int i = 1; i <= 20; i++) {
        AUTO_FREE char *stack = text_format("jit!%#x main@m.c:5", i);
        add_running(profile, 1, stack);
    }
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "^No names .*/tmp/perf-7.map.*\n\nHot lines.*\n +100% +±[0-9]+ +jit$");
}

static void a_run_that_went_well_has_no_hints_and_no_share_of_three_samples(void **state)
{
    PROFILE(profile);
    profile->run =
        (struct run_facts){.interval = 10 * MILLISECOND, .ticks = 100, .total_lateness = MILLISECOND};
    add_running(profile, 97, "lex@lex.c:88 main@m.c:5");
    add_running(profile, 2, "libc.so.6!write save@io.c:3 main@m.c:6");
    add_running(profile, 1, "save@io.c:3 main@m.c:6");
    add_waiting(profile, 100, made_thread(profile, "sleep"), "/bin/sleep!0x40", (struct wait){0});
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "partly in write");
    assert_lacks(text, "of it|No names|late|incomplete");
    SHOWN(waits, &report_format, profile, OFF_CPU);
    assert_shows(waits, "No names for /bin/sleep");
}

static void margins_cover_the_truth_19_times_in_20(void **state)
{
    static const double truths[] = {0.02, 0.3, 0.5, 0.97};
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < ARRAY_SIZE(truths); i++) {
        int covered = 0, marked = 0;
        struct amount whole = {200, 200}, previous = {0};
        for (int run = 0; run < 1000; run++) {
            struct amount part = {0};
            for (uint64_t n = 0; n < whole.count; n++)
                part.weight = part.count += erand48(seed) < truths[i];
            covered += fabs(amount_share(part, whole) - 100 * truths[i]) <= amount_margin(part, whole);
            marked += run && amount_change(previous, whole, part, whole).is_real;
            previous = part;
        }
        assert_in_range(covered, 930, 1000);
        assert_in_range(marked, 0, 8);
    }
    assert_in_range(amount_margin((struct amount){500, 500}, (struct amount){1000, 1000}) * 10, 30, 31);
}

static void a_contended_lock_shows_what_its_owners_did_and_is_no_deadlock(void **state)
{
    PROFILE(profile);
    struct thread *a = made_thread(profile, "a"), *b = made_thread(profile, "b");
    struct wait wait = {.kind = WAIT_MUTEX, .object = "big_lock", .address = 64, .owner = b};
    wait.owner_trace = made_trace(profile, "libc.so.6!fsync flush@db.c:9 work@db.c:21", TRACE_COMPLETE);
    add_waiting(profile, 30, a, "libc.so.6!lock work@db.c:20", wait);
    wait.owner = a;
    wait.owner_trace = made_trace(profile, "work@db.c:22", TRACE_COMPLETE);
    add_waiting(profile, 10, b, "libc.so.6!lock work@db.c:20", wait);
    add_samples(profile, 50, (struct tally_key){a, wait.owner_trace, NULL, STATE_RUNNABLE});
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(
        text,
        "500 ms .* for a CPU .*\n +400 ms +2 threads +work +db.c:20 +for mutex big_lock, held by 2 threads");
    assert_shows(text, "owner was in flush \\(db.c:9\\), calling fsync \\(libc.so.6\\), for 75%");
    assert_shows(text, "owner was in work \\(db.c:22\\), for 25%");
    assert_lacks(text, "[Dd]eadlock");
    SHOWN(json, &json_format, profile, ALL_STATES);
    assert_lacks(json, "[Dd]eadlock");
}

static void idle_pools_do_not_crowd_out_a_lock(void **state)
{
    PROFILE(profile);
    for (int i = 1; i <= 30; i++) {
        AUTO_FREE char *stack = text_format("idle@pool.c:%d", i);
        add_waiting(profile, 100, made_thread(profile, "pool"), stack, (struct wait){.call = "pause"});
    }
    add_waiting(profile, 1, made_thread(profile, "a"), "work@db.c:20",
                (struct wait){.kind = WAIT_MUTEX, .object = "big_lock"});
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "big_lock");
    assert_shows(text, "20 more waits");
    SHOWN(all, &report_format, profile, OFF_CPU);
    assert_shows(all, "pool.c:30");
}

static void the_footer_owns_up_to_what_went_wrong(void **state)
{
    PROFILE(profile);
    add_running(profile, 3, "main@m.c:5");
    add_samples(profile, 1,
                (struct tally_key){profile->threads.items[0], made_trace(profile, "", TRACE_TRACED)});
    profile->run = (struct run_facts){.ticks = 4,
                                      .missed_ticks = 2,
                                      .total_lateness = 4 * MILLISECOND,
                                      .ptrace_reads = 2,
                                      .total_hold = 60 * MICROSECOND,
                                      .lost_samples = 7,
                                      .unreadable_processes = 9};
    made_module(profile, "/bin/app")->problem = "its debug file does not match";
    profile_note(profile, "a note");
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(
        text, "^Method: ptrace.* 30 us on average.* 2.0 ms late.* 2 missed.*; 7 samples lost; 9 processes");
    assert_shows(text, "^25% of stacks are incomplete.*\n.*another tracer");
    assert_shows(text, "^/bin/app: its debug file does not match\na note");
}

static const struct view_options EVERY_VIEW[] = {
    {0},
    {.group = true},
    {.tree = true, .callers = true, .lines = true},
    {.annotate = "main"},
    {.sort = {SORT_COMM, SORT_PID, SORT_THREAD, SORT_DSO, SORT_SYMBOL, SORT_LINE}, .sort_count = 6},
};

static void assert_json(const char *text)
{
    struct json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    struct json_object *document = json_tokener_parse_ex(tokener, text, -1);
    json_tokener_free(tokener);
    assert_int_equal(json_object_get_int(json_object_object_get(document, "version")), 1);
    json_object_put(document);
}

static void every_view_copes_with_no_samples(void **state)
{
    PROFILE(profile);
    for (size_t i = 0; i < 2 * ARRAY_SIZE(EVERY_VIEW); i++) {
        struct view_options options = EVERY_VIEW[i / 2];
        options.baseline = i % 2 ? profile : NULL;
        AUTO_FREE char *text = shown_by(&report_format, profile, &options);
        AUTO_FREE char *json = shown_by(&json_format, profile, &options);
        assert_shows(text, options.annotate ? "^error: .*no stack" : "app \\(pid 100\\): 0 snapshots");
        assert_lacks(text, "nan|inf");
        if (!options.annotate)
            assert_json(json);
    }
}

static void assert_fits(char *text, int width)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        wchar_t letters[2000];
        size_t count = mbstowcs(letters, line, ARRAY_SIZE(letters));
        assert_in_range(count, 0, ARRAY_SIZE(letters) - 1);
        if (wcswidth(letters, count) < 0 || wcswidth(letters, count) > width)
            fail_msg("not %d columns of text: %s", width, line);
    }
}

static const char *random_name(unsigned short *seed)
{
    static const char *const pieces[] = {"abc", "::",   "<T>", "語", "é",  "\033[2J",
                                         "\n",  "\xff", ";",   "\"", "\\", "%s"};
    char name[400] = "f", *end = name + 1;
    for (long n = nrand48(seed) % 40; n > 0; n--)
        end = stpcpy(end, pieces[nrand48(seed) % ARRAY_SIZE(pieces)]);
    return text_intern(name);
}

static void odd_and_long_names_stay_text_and_fit_the_terminal(void **state)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    unsigned short seed[3] = {4, 5, 6};
    for (int round = 0; round < 20; round++) {
        PROFILE(profile);
        for (int n = 0; n < 4; n++) {
            AUTO_FREE char *stack =
                text_format("libc.so.6!%s %s@a.c:%d main@m.c:1", random_name(seed), random_name(seed), n);
            add_running(profile, 5, stack);
            add_waiting(profile, 5, made_thread(profile, random_name(seed)), stack,
                        (struct wait){.kind = WAIT_MUTEX, .object = random_name(seed)});
        }
        for (size_t i = 0; i < ARRAY_SIZE(EVERY_VIEW); i++) {
            struct view_options options = EVERY_VIEW[i];
            options.width = 80 + 3 * round;
            AUTO_FREE char *text = shown_by(&report_format, profile, &options);
            AUTO_FREE char *json = shown_by(&json_format, profile, &options);
            assert_fits(text, (int)options.width);
            assert_json(json);
        }
    }
}

static void colour_appears_only_when_asked(void **state)
{
    PROFILE(profile);
    add_running(profile, 3, "main@m.c:5");
    SHOWN(plain, &report_format, profile, .width = 80);
    SHOWN(coloured, &report_format, profile, .width = 80, .color = true);
    assert_lacks(plain, "\033");
    assert_shows(coloured, "\033\\[1mmain\033\\[0m");
}

static void recursion_counts_once_in_every_total(void **state)
{
    PROFILE(profile);
    add_running(profile, 6, "fib@f.c:2 fib@f.c:3 fib@f.c:3 main@m.c:5");
    add_running(profile, 3, "add@f.c:9 fib@f.c:3 fib@f.c:3 main@m.c:5");
    add_running(profile, 1, "add@f.c:9 main@m.c:6");
    SHOWN(sorted, &report_format, profile, .sort = {SORT_SYMBOL}, .sort_count = 1);
    assert_shows(sorted, "60.0% +90.0% +fib\n +40.0% +40.0% +add\n +0.0% +100.0% +main");
    SHOWN(tree, &report_format, profile, .tree = true);
    assert_shows(tree,
                 "100.0% +main\n +90.0% +60.0% +├─ fib\n +30.0% +30.0% +│  └─ add\n +10.0% +10.0% +└─ add");
    SHOWN(callers, &report_format, profile, .callers = true);
    assert_shows(
        callers,
        "60.0%  fib\n +60.0%  └─ main\n +40.0%  add\n +30.0%  ├─ fib\n +30.0%  │  └─ main\n +10.0%  └─ main");
    SHOWN(annotated, &report_format, profile, .annotate = "fib");
    assert_shows(annotated, "66.7% +66.7% +2\n.*\n +100.0% +3\n");
}

static void a_stack_of_5000_frames_makes_a_short_tree(void **state)
{
    PROFILE(profile);
    AUTO_FREE char *stack = xmalloc(30000);
    char *end = stpcpy(stack, "leaf ");
    for (int i = 0; i < 2500; i++)
        end = stpcpy(end, "odd even ");
    stpcpy(end, "main");
    add_running(profile, 1, stack);
    SHOWN(text, &report_format, profile, .tree = true, .callers = true, .width = 80);
    assert_shows(text, "main\n.* even\n.* odd\n.*\\(4998 recursive calls\\)\n +100.0% +100.0% +leaf");
    assert_in_range(strlen(text), 1, 1000);
    SHOWN(json, &json_format, profile, .tree = true);
    assert_json(json);
    assert_shows(json, "\"label\":\"leaf\",\"depth\":5001,\"parent\":5000");
}

static void a_diff_marks_only_what_chance_does_not_explain(void **state)
{
    PROFILE(before);
    PROFILE(now);
    add_running(before, 500, "steady main");
    add_running(before, 400, "shared old main");
    add_running(before, 100, "gone main");
    add_running(now, 520, "steady main");
    add_running(now, 390, "shared new main");
    add_running(now, 90, "fresh main");
    SHOWN(text, &report_format, now, .baseline = before);
    assert_shows(text, "10.0% +0.0% +-10.0 +\\* +gone");
    assert_shows(text, "0.0% +9.0% +\\+9.0 +\\* +fresh");
    assert_shows(text, "50.0% +52.0% +\\+2.0 +steady");
    assert_shows(text, "-1.0 +shared");
    assert_shows(text, "\\+39.0 +\\* +new");
    SHOWN(tree, &report_format, now, .baseline = before, .tree = true);
    assert_shows(tree, "-40.0 +\\* +.*old");
    SHOWN(folded, &folded_format, now, .baseline = before);
    assert_shows(folded, "^main;gone 100 0$");

    before->run.sampled_event = text_intern("page-faults");
    SHOWN(refusal, &report_format, now, .baseline = before);
    assert_shows(refusal, "^error: .*page-faults.*time");
}

static void annotate_takes_short_names_and_offers_near_ones(void **state)
{
    PROFILE(profile);
    add_running(profile, 1, "http::parse<char> parse_all sort<http::tidy<int>> main");
    SHOWN(found, &report_format, profile, .annotate = "parse(char*)");
    assert_shows(found, "^http::parse<char> in app");
    assert_lacks(found, "^parse_all");
    SHOWN(argument, &report_format, profile, .annotate = "tidy");
    assert_shows(argument, "^error");
    SHOWN(mistyped, &report_format, profile, .annotate = "prase_all");
    assert_shows(mistyped, "^error: .*Did you mean parse_all");
}

static void samples_of_a_clock_weigh_time_and_say_nothing_of_waits(void **state)
{
    PROFILE(profile);
    profile->run.sampled_event = text_intern("cpu-clock:u");
    add_running(profile, 15, "main@m.c:1");
    SHOWN(text, &report_format, profile, OFF_CPU);
    assert_shows(text, ": 150 ms of cpu-clock:u in .*, from 15 samples");
    assert_shows(text, "Samples of cpu-clock:u show no waiting");
    SHOWN(graph, &svg_format, profile, ALL_STATES);
    assert_shows(graph, "15 samples, 150 ms of cpu-clock:u");
    SHOWN(json, &json_format, profile, ALL_STATES);
    assert_shows(json, "\"started_at_ms\":null,.*\"interval_ns\":null");
}

static void folded_counts_snapshots_and_weighs_events(void **state)
{
    PROFILE(profile);
    add_running(profile, 2, "a;b@x.c:1 main@m.c:1");
    add_running(profile, 1, "a;b@x.c:2 main@m.c:1");
    add_samples(profile, 4,
                (struct tally_key){profile->threads.items[0], made_trace(profile, "cut", TRACE_CORRUPT), NULL,
                                   STATE_RUNNABLE});
    SHOWN(all, &folded_format, profile, ALL_STATES);
    assert_string_equal(all, "[incomplete];cut 4\nmain;a:b 3\n");
    SHOWN(lines, &folded_format, profile, ON_CPU, .lines = true);
    assert_string_equal(lines, "main (m.c:1);a:b (x.c:1) 2\nmain (m.c:1);a:b (x.c:2) 1\n");

    profile->run.sampled_event = text_intern("page-faults");
    profile_add_process(profile, 200, "other");
    SHOWN(events, &folded_format, profile, OFF_CPU);
    assert_string_equal(events, "app;[incomplete];cut 40000000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_leads_with_the_line_that_calls_the_system),
        cmocka_unit_test(the_report_reads_no_kernel_name_that_it_does_not_show),
        cmocka_unit_test(long_names_lose_their_template_arguments_and_keep_their_operators),
        cmocka_unit_test(stripped_code_is_grouped_by_function_and_names_its_build_id),
        cmocka_unit_test(unnamed_code_has_its_nearest_named_caller),
        cmocka_unit_test(a_flat_profile_names_the_deepest_function_that_holds_most_of_it),
        cmocka_unit_test(generated_code_is_one_row_and_the_way_to_names_comes_first),
        cmocka_unit_test(a_run_that_went_well_has_no_hints_and_no_share_of_three_samples),
        cmocka_unit_test(margins_cover_the_truth_19_times_in_20),
        cmocka_unit_test(a_contended_lock_shows_what_its_owners_did_and_is_no_deadlock),
        cmocka_unit_test(idle_pools_do_not_crowd_out_a_lock),
        cmocka_unit_test(the_footer_owns_up_to_what_went_wrong),
        cmocka_unit_test(every_view_copes_with_no_samples),
        cmocka_unit_test(odd_and_long_names_stay_text_and_fit_the_terminal),
        cmocka_unit_test(colour_appears_only_when_asked),
        cmocka_unit_test(recursion_counts_once_in_every_total),
        cmocka_unit_test(a_stack_of_5000_frames_makes_a_short_tree),
        cmocka_unit_test(a_diff_marks_only_what_chance_does_not_explain),
        cmocka_unit_test(annotate_takes_short_names_and_offers_near_ones),
        cmocka_unit_test(samples_of_a_clock_weigh_time_and_say_nothing_of_waits),
        cmocka_unit_test(folded_counts_snapshots_and_weighs_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
