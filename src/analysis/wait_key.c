/* Decides which waits are of one kind and at one place. */
#include "hstack/analysis/waits.h"

bool wait_row_is_lock(const struct wait_row *row)
{
    return row->wait && wait_kind_is_lock(row->wait->kind);
}

bool tally_is_brief_sleep(const struct tally *tally)
{
    return tally->key.state == STATE_WAITING && !tally->key.wait &&
           tally->key.trace->end == TRACE_BRIEF_SLEEP;
}

struct wait_row_key wait_row_key(const struct tally *tally, const struct call *own)
{
    const struct wait *wait = tally->key.wait;
    const struct process *process = tally->key.thread->process;
    struct wait_row_key key = {.process = process->name, .state = tally->key.state, .kind = WAIT_KIND_COUNT};
    key.is_brief = tally_is_brief_sleep(tally);
    if (tally->key.state == STATE_WAITING)
        key.place = call_place(own);
    if (wait) {
        key.kind = wait->kind;
        key.call = wait->call;
    }
    if (wait && wait_kind_is_lock(wait->kind)) {
        key.lock_process = process;
        key.lock_address = wait->address;
    }
    return key;
}
