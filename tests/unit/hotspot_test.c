/* HotSpot's readers on made-up memory: reused code, cycles, wild pointers and huge lengths. */
#include "../../src/runtime/hotspot/methods.h"
#include "../../src/runtime/hotspot/threads.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { BASE = 0x10000, HEAP = BASE + 0x4000, SEGMENT_MAP = BASE + 0x100, SEGMENT = 128, NAME = BASE + 0x200 };

static uint8_t memory[0x8000];
static size_t reads;

static size_t read_memory(struct address_space *space, uint64_t address, void *buffer, size_t size)
{
    (void)space;
    reads++;
    if (address - BASE >= sizeof memory)
        return 0;
    size = MIN(size, sizeof memory - (address - BASE));
    memcpy(buffer, memory + (address - BASE), size);
    return size;
}

static void put(uint64_t address, uint64_t word)
{
    memcpy(memory + (address - BASE), &word, sizeof word);
}

static void put_text(uint64_t address, const char *text)
{
    memcpy(memory + (address - BASE), text, strlen(text) + 1);
}

/* clang-format off */
#define WORD_AT(index) {UINT64_C(8) * (index), 8}
/* clang-format on */

static const struct address_space_operations operations = {.read = read_memory};
static struct address_space space = {&operations};
static struct jvm jvm;

static int reset(void **state)
{
    (void)state;
    memset(memory, 0, sizeof memory);
    reads = 0;
    jvm = (struct jvm){&space,
                       {.version = 17,
                        .block_used = {0, 1},
                        .blob_name = WORD_AT(0),
                        .blob_size = WORD_AT(1),
                        .blob_code = {16, 4},
                        .nmethod_id = WORD_AT(3),
                        .nmethod_method = WORD_AT(4),
                        .class_name = WORD_AT(0),
                        .class_super = WORD_AT(1),
                        .class_fields = WORD_AT(2),
                        .symbol_length = WORD_AT(0),
                        .symbol_body = WORD_AT(1),
                        .array_length = WORD_AT(0),
                        .thread_os = WORD_AT(0),
                        .next_thread = WORD_AT(1),
                        .os_tid = WORD_AT(0),
                        .method_const = WORD_AT(0),
                        .size_of = {.block = 16, .nmethod = 64, .const_method = 48}}};
    return 0;
}

static struct code_cache made_cache(void)
{
    struct code_cache cache = {&jvm};
    VECTOR_PUSH(&cache.heaps, (struct java_code_heap){{HEAP, HEAP + 64 * SEGMENT}, SEGMENT_MAP, 7});
    memset(memory + (SEGMENT_MAP - BASE), 0xff, 64);
    put_text(NAME, "nmethod");
    return cache;
}

static void compile(uint64_t segment, uint64_t segments, uint64_t id)
{
    uint64_t block = HEAP + segment * SEGMENT, blob = block + 16;
    for (uint64_t i = 0; i < segments; i++)
        memory[SEGMENT_MAP - BASE + segment + i] = (uint8_t)i;
    put(block, 1);
    put(blob, NAME);
    put(blob + 8, segments * SEGMENT - 16);
    put(blob + 16, 64);
    put(blob + 24, id);
    put(blob + 32, 1000 + id);
}

/* A moment that is later than every reading so far, and earlier than every later one. */
static uint64_t next_moment(void)
{
    uint64_t moment = clock_now() + 1;
    while (clock_now() <= moment)
        continue;
    return moment;
}

static void a_method_lends_no_name_to_a_sample_of_the_one_that_it_replaced(void **state)
{
    (void)state;
    CLEANUP(code_cache_close) struct code_cache cache = made_cache();
    uint64_t pc = HEAP + 5 * SEGMENT;
    compile(4, 3, 1);
    assert_int_equal(code_cache_find(&cache, pc, next_moment())->method, 1001);

    uint64_t sampled_at = next_moment();
    compile(4, 3, 2);
    assert_null(code_cache_find(&cache, pc, sampled_at));
    assert_int_equal(code_cache_find(&cache, pc, next_moment())->method, 1002);
    assert_null(code_cache_find(&cache, pc, sampled_at));

    /* Once code has been reused, an old sample cannot be trusted in any blob that is new to us. */
    compile(20, 2, 3);
    assert_null(code_cache_find(&cache, HEAP + 21 * SEGMENT, sampled_at - SECOND));
    assert_int_equal(code_cache_find(&cache, HEAP + 21 * SEGMENT, next_moment())->method, 1003);
}

static void a_freed_method_is_gone(void **state)
{
    (void)state;
    CLEANUP(code_cache_close) struct code_cache cache = made_cache();
    compile(4, 3, 1);
    assert_non_null(code_cache_find(&cache, HEAP + 5 * SEGMENT, next_moment()));
    put(HEAP + 4 * SEGMENT, 0);
    assert_null(code_cache_find(&cache, HEAP + 5 * SEGMENT, next_moment()));
}

static void a_segment_map_that_leads_out_of_its_heap_gives_no_blob(void **state)
{
    (void)state;
    CLEANUP(code_cache_close) struct code_cache cache = made_cache();
    memset(memory + (SEGMENT_MAP - BASE), 7, 64);
    assert_null(code_cache_find(&cache, HEAP + 60 * SEGMENT, next_moment()));
}

static void a_list_of_threads_that_loops_ends(void **state)
{
    (void)state;
    jvm.layout.first_thread = (struct vm_field){BASE, 8};
    uint64_t first = BASE + 0x100, second = BASE + 0x200;
    put(BASE, first);
    put(first, first + 16);
    put(first + 8, second);
    put(first + 16, 41);
    put(second, second + 16);
    put(second + 8, first);
    put(second + 16, 42);
    CLEANUP(java_threads_free) struct java_threads threads = {&jvm, {&jvm}};
    assert_int_equal(java_thread_by_tid(&threads, 42), second);
    assert_in_range(reads, 1, 20);
}

static void huge_lengths_are_refused(void **state)
{
    (void)state;
    uint64_t class = BASE + 0x100, huge = BASE + 0x200;
    put(class, huge);
    put(class + 16, huge);
    put(huge, INT64_MAX);
    assert_null(java_class_name(&jvm, class));
    assert_int_equal(java_field_offset(&jvm, class, "name"), 0);

    jvm.layout.thread_list = (struct vm_field){class, 8};
    jvm.layout.thread_list_length = (struct vm_field)WORD_AT(0);
    CLEANUP(java_threads_free) struct java_threads threads = {&jvm, {&jvm}};
    assert_int_equal(java_thread_by_tid(&threads, 42), 0);
    assert_in_range(reads, 1, 20);
}

static void a_class_that_is_its_own_superclass_has_no_other_ancestor(void **state)
{
    (void)state;
    uint64_t class = BASE + 0x100;
    put(class, NAME);
    put(class + 8, class);
    put(NAME, 4);
    put_text(NAME + 8, "Loop");
    assert_int_equal(java_class_ancestor(&jvm, class, "Loop"), class);
    assert_int_equal(java_class_ancestor(&jvm, class, "java/lang/Thread"), 0);
}

static void a_wild_pointer_is_no_method(void **state)
{
    (void)state;
    CLEANUP(java_methods_free) struct java_methods methods = {0};
    put(BASE, BASE);
    const uint64_t pointers[] = {0, 1, BASE, BASE + sizeof memory - 1, UINT64_MAX};
    for (size_t i = 0; i < ARRAY_SIZE(pointers); i++)
        assert_null(java_method_find(&jvm, &methods, pointers[i], 0));
    assert_int_equal(methods.known.count, 0);
}

static void numbers_are_one_higher_from_java_20(void **state)
{
    (void)state;
    static const uint8_t bytes[] = {5, 200, 3, 0};
    struct cursor old = {bytes, sizeof bytes}, new = old;
    assert_int_equal(jvm_next_number(&jvm, &old), 5);
    assert_int_equal(jvm_next_number(&jvm, &old), 200 + (3 << 6));
    jvm.layout.version = 20;
    assert_int_equal(jvm_next_number(&jvm, &new), 4);
    assert_int_equal(jvm_next_number(&jvm, &new), 199 + (2 << 6));
    jvm_next_number(&jvm, &new);
    assert_true(new.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_method_lends_no_name_to_a_sample_of_the_one_that_it_replaced, reset),
        cmocka_unit_test_setup(a_freed_method_is_gone, reset),
        cmocka_unit_test_setup(a_segment_map_that_leads_out_of_its_heap_gives_no_blob, reset),
        cmocka_unit_test_setup(a_list_of_threads_that_loops_ends, reset),
        cmocka_unit_test_setup(huge_lengths_are_refused, reset),
        cmocka_unit_test_setup(a_class_that_is_its_own_superclass_has_no_other_ancestor, reset),
        cmocka_unit_test_setup(a_wild_pointer_is_no_method, reset),
        cmocka_unit_test_setup(numbers_are_one_higher_from_java_20, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
