/* The hash index and the table, against plain arrays. */
#include "hstack/base/table.h"

#include <setjmp.h>
#include <stdbool.h>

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

static void removal_leaves_the_other_keys_of_a_run_of_slots_findable(void **state)
{
    (void)state;
    struct hash_index index = {0};
    bool present[KEYS] = {0};
    srandom(2);
    for (int round = 0; round < 20 * KEYS; round++) {
        size_t key = (size_t)random() % KEYS;
        uint64_t hash = (uint64_t)(key % 50 * 9 - 200) << 32;
        assert_int_equal(HASH_INDEX_LOOKUP(&index, hash, known, known == key),
                         present[key] ? key : HASH_INDEX_NONE);
        if (present[key])
            hash_index_remove(&index, hash, key);
        else
            assert_int_equal(HASH_INDEX_FIND(&index, hash, key, known, known == key), key);
        present[key] = !present[key];
    }
    hash_index_free(&index);
}

struct numbered_row {
    uint64_t key;
    int value;
};

static void a_table_keeps_its_other_rows_when_one_is_removed(void **state)
{
    (void)state;
    TABLE(struct numbered_row) table = {0};
    int values[KEYS] = {0};
    size_t count = 0;
    srandom(3);
    for (int round = 1; round < 20 * KEYS; round++) {
        uint64_t key = (uint64_t)random() % KEYS;
        struct numbered_row *row = TABLE_FIND(&table, key);
        assert_int_equal(row ? row->value : 0, values[key]);
        if (row)
            TABLE_REMOVE(&table, row);
        else
            TABLE_ROW(&table, key)->value = round;
        values[key] = row ? 0 : round;
        count = row ? count - 1 : count + 1;
        assert_int_equal(table.count, count);
    }
    TABLE_FREE(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_with_one_hash_stay_apart_as_the_index_grows),
        cmocka_unit_test(removal_leaves_the_other_keys_of_a_run_of_slots_findable),
        cmocka_unit_test(a_table_keeps_its_other_rows_when_one_is_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
