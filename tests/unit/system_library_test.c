/* Which modules count as the system's, whose time goes to their callers. */
#include "hstack/base/cleanup.h"
#include "hstack/model/profile.h"

#include <setjmp.h>

#include <cmocka.h>

static void assert_each(const char *names, bool is_system)
{
    struct profile *profile = profile_new();
    AUTO_FREE char *copy = xstrdup(names);
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        if (profile_add_module(profile, MODULE_FILE, name)->is_system != is_system)
            fail_msg("%s", name);
    profile_free(profile);
}

static void the_c_library_and_its_like_are_known_in_every_spelling(void **state)
{
    (void)state;
    assert_each("[vdso] /lib/libc.so.6 libc.so libc-2.17.so ld-2.28.so ld-linux-x86-64.so.2 ld-linux.so.2 "
                "ld-musl-aarch64.so.1 libc.musl-x86_64.so.1 librt.so.1 libdl-2.31.so libstdc++.so.6.0.30 "
                "libc++abi.so.1.0 libgomp-a34b3233.so.1.0.0 libnss_files.so.2 libnss_dns-2.28.so "
                "libtcmalloc_minimal.so.4.5.10 libgcc_s.so.1 libgcc_s-8-20191121.so.1",
                true);
}

static void a_name_that_only_begins_like_theirs_is_not(void **state)
{
    (void)state;
    assert_each(
        "librte_eal.so.23 librtmp.so.1 libdlib.so.19 libatomic_ops.so.1 libresolver.so libm.solver.so "
        "libc-client.so.2007e libm-2d.so libpthreadpool.so libgompertz.so libnss_wrapper.so "
        "libc++utilities.so.5 "
        "libmvector.so ld-linux-tool librt-demo /opt/libc.so.6/app",
        false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_c_library_and_its_like_are_known_in_every_spelling),
        cmocka_unit_test(a_name_that_only_begins_like_theirs_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
