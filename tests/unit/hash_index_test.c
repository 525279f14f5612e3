#include "hstack/base/hash_index.h"
#include "hstack/base/vector.h"

#include <setjmp.h>

#include <cmocka.h>

enum { KEYS = 700 };

/* The hashes are few, and the largest, so that searches meet and run past the end of the slots. */
static void keys_with_one_hash_stay_apart_as_the_index_grows(void **state)
{
    (void)state;
    struct hash_index index = {0};
    VECTOR(long) keys = {0};
    srandom(1);
    for (int round = 0; round < 20 * KEYS; round++) {
        long key = random() % KEYS;
        size_t wanted = 0;
        while (wanted < keys.count && keys.items[wanted] != key)
            wanted++;
        uint64_t hash = ~((uint64_t)(key % 3) << 32);
        assert_int_equal(
            HASH_INDEX_FIND(&index, hash, keys.count, known, known < keys.count && keys.items[known] == key),
            wanted);
        if (wanted == keys.count)
            VECTOR_PUSH(&keys, key);
    }
    assert_int_equal(index.count, KEYS);
    hash_index_free(&index);
    VECTOR_FREE(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_with_one_hash_stay_apart_as_the_index_grows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
