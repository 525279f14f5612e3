/* Compares the locations from the symbolizer thread with those from site_resolve. */
#include "hstack/base/cleanup.h"
#include "hstack/symbolize/resolve.h"
#include "hstack/symbolize/store.h"
#include "hstack/symbolize/symbolizer_thread.h"
#include "sample_image.h"

#define COMPILE "gcc -O2 -g -shared -fPIC -Iinclude -I/usr/include/libiberty src/model/maps.c -o $OUT"

struct fixture {
    struct profile *profile;
    struct image_store *store;
    struct module *module;
    GElf_Shdr text;
};

static struct fixture fixture_new(const char *command)
{
    size_t size;
    AUTO_FREE char *bytes = build(command, &size);
    struct fixture fixture = {profile_new()};
    fixture.store = image_store_new(fixture.profile, NULL);
    fixture.module = profile_add_module(fixture.profile, MODULE_FILE, "sample");
    fixture.module->image = image_of(bytes, size);
    fixture.module->image->module = fixture.module;
    assert_non_null(elf_find_section(fixture.module->image->elf, ".text", &fixture.text));
    return fixture;
}

static void fixture_free(struct fixture *fixture)
{
    image_store_free(fixture->store);
    profile_free(fixture->profile);
}

static void name_every_address(struct fixture *fixture)
{
    struct symbolizer_thread *symbolizer = symbolizer_thread_start(fixture->profile);
    for (uint64_t offset = 0; offset < fixture->text.sh_size; offset++) {
        profile_site(fixture->profile, fixture->module, fixture->text.sh_addr + offset);
        if (offset % 100 == 50)
            symbolizer_thread_submit(symbolizer);
    }
    symbolizer_thread_finish(symbolizer);
}

static void every_site_gets_the_names_that_it_would_have_got(void **state)
{
    (void)state;
    CLEANUP(fixture_free) struct fixture fixture = fixture_new(COMPILE);
    name_every_address(&fixture);
    size_t inlined = 0;
    VECTOR_FOR_EACH (site, &fixture.profile->sites) {
        struct site wanted = {.address = (*site)->address, .module = fixture.module};
        site_resolve(&wanted);
        assert_int_equal((*site)->function_start, wanted.function_start);
        assert_int_equal((*site)->location_count, wanted.location_count);
        assert_memory_equal((*site)->locations, wanted.locations,
                            wanted.location_count * sizeof *wanted.locations);
        inlined += wanted.location_count > 1;
        free(wanted.locations);
    }
    assert_true(inlined > 0);
}

static void damage_that_the_second_thread_finds_is_reported(void **state)
{
    (void)state;
    CLEANUP(fixture_free)
    struct fixture fixture = fixture_new(
        COMPILE
        " && echo garbage >$OUT.info && objcopy --update-section .debug_info=$OUT.info $OUT && rm $OUT.info");
    name_every_address(&fixture);
    assert_string_equal(fixture.module->problem, "its debug information is damaged");
}

static void a_file_that_was_overwritten_gives_no_names(void **state)
{
    (void)state;
    CLEANUP(fixture_free) struct fixture fixture = fixture_new(COMPILE);
    size_t size;
    AUTO_FREE char *other = build(COMPILE " -O0", &size);
    assert_int_equal(pwrite(fixture.module->image->fd, other, size, 0), size);
    name_every_address(&fixture);
    assert_true(fixture.profile->sites.count > 0);
    VECTOR_FOR_EACH (site, &fixture.profile->sites) {
        site_resolve(*site);
        assert_null((*site)->locations[0].function);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_site_gets_the_names_that_it_would_have_got),
        cmocka_unit_test(damage_that_the_second_thread_finds_is_reported),
        cmocka_unit_test(a_file_that_was_overwritten_gives_no_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
