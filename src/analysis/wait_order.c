/* Puts the waits that may explain an incident before those of idle threads. */
#include "hstack/analysis/waits.h"

#include "hstack/base/cleanup.h"

/* Below these shares of the run, a wait is ranked by its time alone. The second is for each thread. */
enum { LEAST_PERCENT = 5, LEAST_RUNNABLE_PERCENT = 25 };

static int compare_depths(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static uint32_t median_depth(const struct wait_rows *waits)
{
    VECTOR(uint32_t) depths = {0};
    VECTOR_FOR_EACH (row, &waits->rows)
        if (row->key.state == STATE_WAITING && row->depth)
            VECTOR_PUSH(&depths, row->depth);
    VECTOR_SORT(&depths, compare_depths);
    uint32_t median = depths.count ? depths.items[(depths.count - 1) / 2] : 0;
    VECTOR_FREE(&depths);
    return median;
}

static enum wait_rank rank_of(const struct wait_row *row, uint32_t usual_depth)
{
    if (wait_row_is_lock(row) || row->key.state == STATE_RUNNABLE || (row->wait && row->wait->kernel_stack))
        return WAIT_DELAYS_WORK;
    /* An idle thread waits in its main loop, near the root of its stack. */
    if (row->depth >= 2 * usual_depth && row->depth >= usual_depth + NEAR_WAIT_CALLERS)
        return WAIT_IS_DEEP;
    return 2 * row->threads.count <= row->most_threads_at_place ? WAIT_IS_RARE : WAIT_IS_USUAL;
}

enum wait_rank wait_row_effective_rank(const struct wait_row *row, const struct run_facts *run)
{
    /* Every busy thread is runnable now and then. */
    uint64_t percent =
        row->key.state == STATE_RUNNABLE ? LEAST_RUNNABLE_PERCENT * row->threads.count : LEAST_PERCENT;
    return run->single || row->amount.weight >= run->duration / 100 * percent ? row->rank : WAIT_IS_USUAL;
}

static int compare_rows(const void *left, const void *right, void *run)
{
    const struct wait_row *a = left, *b = right;
    enum wait_rank rank = wait_row_effective_rank(a, run);
    return COMPARE(rank, wait_row_effective_rank(b, run)) ?: (rank == WAIT_IS_DEEP ? COMPARE(b->depth, a->depth) : 0) ?: wait_row_order(a, b);
}

void wait_rows_put_unusual_first(struct wait_rows *waits, const struct run_facts *run)
{
    uint32_t usual_depth = median_depth(waits);
    VECTOR_FOR_EACH (row, &waits->rows)
        row->rank = rank_of(row, usual_depth);
    if (waits->rows.count)
        qsort_r(waits->rows.items, waits->rows.count, sizeof *waits->rows.items, compare_rows, (void *)run);
}
