/* Sites of generated code over time, and the reader of jitdump files. HSTACK_ROUNDS makes a longer run. */
#include "hstack/base/bytes.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/generated_code.h"
#include "hstack/symbolize/resolve.h"

#include <fcntl.h>
#include <setjmp.h>

#include <cmocka.h>

struct jit {
    char folder[32];
    char *path;
    struct profile *profile;
    struct module *module;
    struct address_space space;
    struct bytes dump;
};

static void save(struct jit *jit, const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = open(jit->path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(fd, bytes, size), size);
    assert_int_equal(ftruncate(fd, (off_t)size), 0);
}

static void new_module(struct jit *jit)
{
    if (jit->module)
        generated_code_free(TAKE(jit->module->generated));
    jit->module = profile_add_module(jit->profile, MODULE_ANONYMOUS, "[anonymous]");
    jit->module->pid = INT32_MAX;
}

static int set_up(void **state)
{
    static const struct address_space_operations saved = {0};
    struct jit *jit = *state =
        NEW(struct jit, "/tmp/hstack-jit-XXXXXX", .profile = profile_new(), .space.operations = &saved);
    jit->path = text_format("%s/jit-%d.dump", mkdtemp(jit->folder), INT32_MAX);
    maps_insert(&jit->space.maps, &(struct mapping){0x8000, 0x9000, .path = jit->path, .executable = true});
    bytes_append(&jit->dump, (uint32_t[10]){0x4a695444, 1, 40}, 40);
    new_module(jit);
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct jit *jit = *state;
    AUTO_FREE char *path = jit->path;
    generated_code_free(jit->module->generated);
    profile_free(jit->profile);
    maps_free(&jit->space.maps);
    bytes_free(&jit->dump);
    return unlink(path) || rmdir(jit->folder);
}

static void add_record(struct jit *jit, uint32_t kind, uint64_t time, const void *body, size_t size)
{
    bytes_append(&jit->dump, (uint32_t[]){kind, 16 + size}, 8);
    bytes_append(&jit->dump, &time, 8);
    bytes_append(&jit->dump, body, size);
}

/* The function's code is its name. */
static void add_load(struct jit *jit, uint64_t time, uint64_t address, const char *name)
{
    struct bytes body = {0};
    bytes_append(&body, (uint64_t[]){0, address, address, strlen(name), time}, 40);
    bytes_append(&body, name, strlen(name) + 1);
    bytes_append(&body, name, strlen(name));
    add_record(jit, 0, time, body.items, body.count);
    bytes_free(&body);
}

static void add_history(struct jit *jit)
{
    add_load(jit, 10, 0x100, "first");
    add_record(jit, 2, 15, "lines", 5);
    add_load(jit, 20, 0x100, "second");
    add_record(jit, 1, 30, (uint64_t[]){0, 0x200, 0x100, 0x200, 6, 20}, 48);
    add_load(jit, 40, 0x100, "third");
    save(jit, jit->dump.items, jit->dump.count);
}

static struct site *site_at(struct jit *jit, uint64_t address, uint64_t time)
{
    return generated_code_site(jit->profile, jit->module, &jit->space, address, time);
}

static const char *name_of(struct site *site)
{
    site_resolve(site);
    return site->locations[0].function ?: "none";
}

static void each_function_of_an_address_has_its_own_site(void **state)
{
    struct jit *jit = *state;
    add_history(jit);
    struct site *first = site_at(jit, 0x102, 11), *second = site_at(jit, 0x102, 25);
    assert_ptr_equal(site_at(jit, 0x102, 35), second);
    struct site *moved = site_at(jit, 0x205, 36), *third = site_at(jit, 0x102, 40);
    assert_string_equal(name_of(first), "first");
    assert_string_equal(name_of(second), "second");
    assert_string_equal(name_of(moved), "second");
    assert_string_equal(name_of(third), "third");
    assert_string_equal(name_of(site_at(jit, 0x206, 41)), "none");

    AUTO_FREE uint8_t *code =
        generated_code_bytes(jit->module, &jit->space, generated_code_function(jit->module, 0x205));
    assert_memory_equal(code, "second", 6);
    assert_null(jit->module->problem);
}

static void without_a_time_every_name_is_given(void **state)
{
    struct jit *jit = *state;
    add_history(jit);
    assert_string_equal(name_of(site_at(jit, 0x105, CODE_TIME_UNKNOWN)), "second");
    assert_null(jit->module->problem);
    assert_string_equal(name_of(site_at(jit, 0x102, CODE_TIME_UNKNOWN)), "third|second|...");
    assert_non_null(jit->module->problem);
}

static void a_record_is_read_once_it_is_whole(void **state)
{
    struct jit *jit = *state;
    char name[2000] = "";
    add_load(jit, 10, 0x100, memset(name, 'x', sizeof name - 1));
    for (size_t size = 0; size < jit->dump.count; size += 37) {
        save(jit, jit->dump.items, size);
        assert_int_equal(site_at(jit, 0x100, 11)->location_count, 0);
    }
    save(jit, jit->dump.items, jit->dump.count);
    assert_string_equal(name_of(site_at(jit, 0x100, 11)), name);
    assert_null(jit->module->problem);
}

static void damage_gives_only_functions_that_cover_the_address(void **state)
{
    struct jit *jit = *state;
    const char *rounds = getenv("HSTACK_ROUNDS");
    size_t named = 0, reported = 0;
    add_history(jit);
    srandom(1);
    for (long round = rounds ? strtol(rounds, NULL, 10) : 1000; round > 0; round--) {
        AUTO_FREE uint8_t *bytes = xmemdup(jit->dump.items, jit->dump.count, jit->dump.count);
        for (long changes = 1 + random() % 4; changes; changes--)
            bytes[random() % jit->dump.count] = random() % 4 ? random() : -(random() % 2);
        save(jit, bytes, jit->dump.count - (round % 8 ? 0 : random() % jit->dump.count));
        new_module(jit);
        for (uint64_t time = 5; time < 50; time += 10) {
            struct site *site = site_at(jit, 0x100 * (1 + random() % 2) + random() % 8, time);
            const struct generated_function *function = generated_code_function(jit->module, site->address);
            assert_true(!function || (function->start <= site->address && site->address < function->end));
            if (function)
                free(generated_code_bytes(jit->module, &jit->space, function));
            named += function != NULL;
        }
        assert_null(strchr(name_of(site_at(jit, 0x101, 50)), ' '));
        reported += jit->module->problem && strstr(jit->module->problem, "damaged");
    }
    assert_true(named > 0 && reported > 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_function_of_an_address_has_its_own_site),
        TEST(without_a_time_every_name_is_given),
        TEST(a_record_is_read_once_it_is_whole),
        TEST(damage_gives_only_functions_that_cover_the_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
