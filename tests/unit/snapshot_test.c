/* Reading the stack bytes of a snapshot, and cloning it. */
#include "hstack/model/snapshot.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void a_read_spans_adjacent_pieces_but_no_gap(void **state)
{
    (void)state;
    const uint8_t *bytes = (const uint8_t *)"abcdefghijkl";
    struct memory_range pieces[] = {{104, 4, bytes + 8}, {108, 2, bytes + 4}, {200, 2, bytes + 6}};
    struct snapshot snapshot = {
        .ranges = {{100, 4, bytes}}, .range_count = 1, .pieces = pieces, .piece_count = 3};
    char text[16] = "";
    assert_true(snapshot_read(&snapshot, 102, text, 8));
    assert_string_equal(text, "cdijklef");
    assert_false(snapshot_read(&snapshot, 102, text, 9));
    assert_false(snapshot_read(&snapshot, 99, text, 2));
    assert_false(snapshot_read(&snapshot, 199, text, 2));
    assert_true(snapshot_read(&snapshot, 200, text, 2));
}

static void a_clone_borrows_nothing(void **state)
{
    (void)state;
    uint8_t bytes[] = "abcdef";
    struct memory_range piece = {103, 4, bytes + 3};
    struct snapshot *clone = snapshot_clone(&(struct snapshot){
        .ranges = {{100, 3, bytes}}, .range_count = 1, .pieces = &piece, .piece_count = 1});
    memset(bytes, 0, sizeof bytes);
    memset(&piece, 0, sizeof piece);

    char text[sizeof bytes];
    assert_true(snapshot_read(clone, 100, text, sizeof text));
    assert_string_equal(text, "abcdef");
    snapshot_free(clone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_spans_adjacent_pieces_but_no_gap),
        cmocka_unit_test(a_clone_borrows_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
