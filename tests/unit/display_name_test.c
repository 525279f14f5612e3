/* Demangling, and the form of the names that every view shows. */
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/elf/demangle.h"
#include "hstack/symbolize/resolve.h"

#include <setjmp.h>

#include <cmocka.h>

static const char *const names[][2] = {
    {"check.cold", "check.cold"},
    {"_ZN3app6WorkerclEi", "app::Worker::operator()"},
    {"_ZN3app5serveEi.cold", "app::serve"},
    {"_ZNSt6thread4joinEv@@GLIBCXX_3.4.11", "std::thread::join"},
    {"_Znwm@plt", "operator_new@plt"},
    {"_ZStltIcEbT_", "std::operator<_<char>"},
    {"_ZN12_GLOBAL__N_14spinEv", "(anonymous_namespace)::spin"},
    {"_Z4takeISt4pairIjPKcEEvT_", "take<std::pair<unsigned_int,char_const*>>"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
    {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
    {"_ZN38_$LT$a..B$u20$as$u20$core..ops..Fn$GT$4call17h0123456789abcdefE", "<a::B_as_core::ops::Fn>::call"},
    {"_RNvNtCs1234_5crate6engine4spin", "crate::engine::spin"},
    {"main.(*engine).run", "main.(*engine).run"},
    {"JS:*load /srv/@scope/a.js:1:2", "JS:*load_/srv/@scope/a.js:1:2"},
    {"_Znonsense", "_Znonsense"},
    {"__solver_MOD_relax", "solver::relax"},
    {"_QMheat_flowPrelax", "heat_flow::relax"},
    {"__CONFIG_MOD_x", "__CONFIG_MOD_x"},
    {"_Dmain", "D_main"},
    {"_DYNAMIC", "_DYNAMIC"},
    {"_D3app4spinFiZi.part.0", "app.spin"},
    {"_D3app__T5QueueTiZQj3popMxFbZi", "app.Queue!(int).Queue.pop"},
    {"_D3app3dee__T6EngineTAyaZQm3runMFNbNiQqZi", "app.dee.Engine!(immutable(char)[]).Engine.run"},
    {"camlStdlib__List__map_236", "Stdlib.List.map"},
    {"camlStdlib__List.rev_map_301", "Stdlib.List.rev_map"},
    {"camlApp$add_all_12", "App.add_all"},
    {"camlApp__keep__both_12", "App.keep__both"},
    {"camlApp__$2b$21_81", "App.+!"},
    {"camlApp__fun_243", "App.fun_243"},
    {"camlApp.entry", "App.entry"},
    {"caml_call_gc", "caml_call_gc"},
    {"camlCase", "camlCase"},
};

static void names_are_demangled_without_parameters_or_spaces(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_string_equal(symbol_display_name(names[i][0]), names[i][1]);
}

/* Each level of f<A<int,int>, A<that,that>, ...> is twice as long as the one before. */
static void a_name_that_would_fill_the_memory_stays_mangled(void **state)
{
    (void)state;
    char name[1024] = "_Z1fI1AIiiE";
    for (const char *level = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *level; level++)
        sprintf(name + strlen(name), "S0_IS%c_S%c_E", *level, *level);
    strcat(name, "Evv");
    assert_string_equal(symbol_display_name(name), name);
    assert_string_equal(symbol_display_name("_Z1fI1AIiiES0_IS1_S1_EEvv"),
                        "f<A<int,int>,A<A<int,int>,A<int,int>>>");
}

static void ada_names_are_decoded(void **state)
{
    static const char *const pairs[][2] = {
        {"_ada_app", "app"},
        {"app__engine__spin__2.5", "app.engine.spin"},
        {"app__engine__Oadd", "app.engine.\"+\""},
        {"app__workerTKB", "app.worker"},
        {"aSO__aSO__aSO__aSO__aSO__aSO__aSO__aSO__aSO", "none"},
        {"Sys__Init", "none"},
    };
    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        AUTO_FREE char *name = demangle_ada(pairs[i][0]);
        assert_string_equal(name ?: "none", pairs[i][1]);
    }
}

static char *repeated(const char *start, const char *part, int count, const char *end)
{
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    fputs(start, out);
    while (count--)
        fputs(part, out);
    fputs(end, out);
    fclose(out);
    return text;
}

static void a_name_of_100_kb_is_demangled(void **state)
{
    (void)state;
    AUTO_FREE char *part = repeated("200", "x", 200, "");
    AUTO_FREE char *name = repeated("_ZN3app7grammarI", part, 500, "E5parseEv");
    const char *shown = symbol_display_name(name);
    assert_true(text_starts_with(shown, "app::grammar<xxx") && text_ends_with(shown, "xxx>::parse"));
    assert_int_equal(strlen(shown), strlen("app::grammar<>::parse") + 500 * 201 - 1);
}

static void a_name_that_would_exhaust_the_stack_or_the_time_stays_mangled(void **state)
{
    (void)state;
    AUTO_FREE char *deep = repeated("_Z1fI", "P", 100000, "iEvv");
    assert_string_equal(symbol_display_name(deep), deep);

    /* A pack expansion of a type that doubles 34 times: the search for its pack writes nothing. */
    AUTO_FREE char *silent = repeated("_Z1fIDp1A", "IS0_", 34, "");
    char slow[1024];
    int length = sprintf(slow, "%sIiiE", silent);
    for (const char *level = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *level; level++)
        length += sprintf(slow + length, "S%c_E", *level);
    sprintf(slow + length, "Evv");
    assert_string_equal(symbol_display_name(slow), slow);

    /* Each of D's associative arrays has the one before it as its key and as its value. */
    AUTO_FREE char *doubling = repeated("_D1fFHiiHQeQg", "HQgQi", 60, "Zv");
    assert_string_equal(symbol_display_name(doubling), doubling);
}

static void a_damaged_name_still_has_no_space(void **state)
{
    (void)state;
    srandom(1);
    for (int round = 0; round < 20000; round++) {
        AUTO_FREE char *name = xstrdup(names[random() % ARRAY_SIZE(names)][0]);
        for (long changes = 1 + random() % 3; changes; changes--)
            name[random() % strlen(name)] = (char)(' ' + random() % 95);
        free(demangle_ada(name));
        assert_null(strchr(symbol_display_name(name), ' '));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled_without_parameters_or_spaces),
        cmocka_unit_test(a_name_that_would_fill_the_memory_stays_mangled),
        cmocka_unit_test(ada_names_are_decoded),
        cmocka_unit_test(a_name_of_100_kb_is_demangled),
        cmocka_unit_test(a_name_that_would_exhaust_the_stack_or_the_time_stays_mangled),
        cmocka_unit_test(a_damaged_name_still_has_no_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
