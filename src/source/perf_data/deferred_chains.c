/* Holds a thread's records back until the kernel has written its user frames. */
#include "deferred_chains.h"

enum { MOST_BYTES_HELD = 256 << 20 };

void deferred_chains_resolve(struct deferred_chains *chains, pid_t tid, struct deferred_chain chain)
{
    struct deferring_thread *row = TABLE_FIND(&chains->threads, (uint64_t)tid);
    if (!row)
        return;
    struct deferring_thread thread = *row;
    TABLE_REMOVE(&chains->threads, row);
    if (chain.cookie != thread.cookie)
        chain = (struct deferred_chain){0};
    VECTOR_FOR_EACH (held, &thread.records) {
        chains->release(chains, held->record, held->event, chain);
        chains->bytes -= held->record->size;
        free((void *)held->record);
    }
    VECTOR_FREE(&thread.records);
}

bool deferred_chains_hold(struct deferred_chains *chains, pid_t tid, struct held_record held,
                          const struct perf_sample *sample)
{
    uint64_t cookie = sample ? sample->cookie : 0;
    if (!cookie && !chains->threads.count)
        return false;
    const struct deferring_thread *known = TABLE_FIND(&chains->threads, (uint64_t)tid);
    /* If the thread has been in user code since, the record with its frames was lost. */
    bool has_returned = known && (cookie ? cookie != known->cookie : sample && !sample->in_kernel);
    if (has_returned || chains->bytes > MOST_BYTES_HELD)
        deferred_chains_resolve(chains, tid, (struct deferred_chain){0});
    if (chains->bytes > MOST_BYTES_HELD || (!cookie && !TABLE_FIND(&chains->threads, (uint64_t)tid)))
        return false;

    struct deferring_thread *thread = TABLE_ROW(&chains->threads, (uint64_t)tid);
    thread->cookie = cookie ? cookie : thread->cookie;
    held.record = xmemdup(held.record, held.record->size, held.record->size);
    VECTOR_PUSH(&thread->records, held);
    chains->bytes += held.record->size;
    return true;
}

void deferred_chains_finish(struct deferred_chains *chains)
{
    while (chains->threads.count)
        deferred_chains_resolve(chains, (pid_t)chains->threads.items->key, (struct deferred_chain){0});
    TABLE_FREE(&chains->threads);
}
