/* Demangling, and the form of the names that every view shows. */
#include "hstack/base/cleanup.h"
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

static void a_damaged_name_still_has_no_space(void **state)
{
    (void)state;
    srandom(1);
    for (int round = 0; round < 20000; round++) {
        AUTO_FREE char *name = xstrdup(names[random() % ARRAY_SIZE(names)][0]);
        for (long changes = 1 + random() % 3; changes; changes--)
            name[random() % strlen(name)] = (char)(' ' + random() % 95);
        assert_null(strchr(symbol_display_name(name), ' '));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled_without_parameters_or_spaces),
        cmocka_unit_test(a_name_that_would_fill_the_memory_stays_mangled),
        cmocka_unit_test(a_damaged_name_still_has_no_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
