/* Reads the records of samples, tallies, waits, peers and deadlocks. */
#include "reader.h"

#include "hstack/base/text.h"

#include <errno.h>

/* For views with a time axis, which hold them all: 2 GiB. */
enum { MOST_KEPT_SAMPLES = 1 << 26 };

void read_peers(struct recording_reader *reader, struct cursor *in)
{
    size_t count = cursor_count(in);
    if (!cursor_require(in, count > 0 && count <= MOST_PEERS) ||
        !reader_can_add(reader, in, PARTS_OF_PEER * count))
        return;
    struct peer peers[MOST_PEERS];
    for (size_t i = 0; i < count; i++) {
        struct cursor block = cursor_block(in);
        peers[i] = (struct peer){0};
        if (!cursor_require(in, reader_fields(reader, &block, &peer_layout, &peers[i]) &&
                                    peers[i].depth <= DEEPEST_PEER))
            return;
    }
    VECTOR_PUSH(&reader->peer_lists, profile_peers(reader->profile, peers, count));
}

static const struct peer_list *read_optional_peers(struct recording_reader *reader, struct cursor *in)
{
    const struct peer_list **peers = in->left ? CURSOR_OPTIONAL_ITEM(in, &reader->peer_lists) : NULL;
    return peers ? *peers : NULL;
}

void read_wait(struct recording_reader *reader, struct cursor *in)
{
    const struct read_thread *owner = CURSOR_OPTIONAL_ITEM(in, &reader->threads);
    const struct trace **owner_trace = CURSOR_OPTIONAL_ITEM(in, &reader->traces);
    struct wait wait = {.owner = owner ? owner->thread : NULL};
    wait.owner_trace = owner_trace && wait.owner ? *owner_trace : NULL;
    if (reader_fields(reader, in, &wait_layout, &wait))
        wait.peers = read_optional_peers(reader, in);
    if (!reader_can_add(reader, in, 0) || in->failed)
        return;
    if (owner && !wait.owner &&
        (wait.kind == WAIT_MUTEX || wait.kind == WAIT_RWLOCK || wait.kind == WAIT_LOCK)) {
        struct peer peer = {.role = text_intern("owner"),
                            .name = owner->name,
                            .activity = text_intern("is not selected"),
                            .pid = owner->pid,
                            .tid = owner->tid};
        wait.unseen_owner = owner->tid;
        wait.peers = profile_peers(reader->profile, &peer, 1);
    }
    if (wait.kind >= WAIT_KIND_COUNT)
        wait.kind = WAIT_CALL;
    VECTOR_PUSH(&reader->waits, profile_wait(reader->profile, &wait));
}

void read_tally(struct recording_reader *reader, struct cursor *in)
{
    const struct read_thread *entry = CURSOR_ITEM(in, &reader->threads);
    const struct trace **trace = CURSOR_ITEM(in, &reader->traces);
    const struct wait **wait = CURSOR_OPTIONAL_ITEM(in, &reader->waits);
    uint64_t state = cursor_varint(in);
    if (!entry || !trace || !cursor_require(in, state < STATE_COUNT) || !reader_can_add(reader, in, 0))
        return;
    struct tally_key key = {entry->thread, *trace, wait ? *wait : NULL, state};
    struct tally *tally = entry->thread ? profile_tally(reader->profile, key) : NULL;
    VECTOR_PUSH(&reader->tallies, (struct read_tally){tally, (uint64_t)(entry - reader->threads.items)});
}

static const struct read_tally *read_subject(struct recording_reader *reader, struct cursor *in,
                                             uint64_t head)
{
    uint64_t subject = head >> SAMPLE_FLAG_BITS;
    if (head & SAMPLE_HAS_TALLY)
        return CURSOR_ITEM_AT(in, &reader->tallies, subject);
    const struct read_thread *thread =
        CURSOR_ITEM_AT(in, &reader->threads, reader->last.thread + 1 + unzigzag(subject));
    return thread ? CURSOR_ITEM_AT(in, &reader->tallies, thread->last_tally - 1) : NULL;
}

static bool has_room_for_sample(struct recording_reader *reader, struct cursor *in)
{
    if (reader->profile->samples.count >= MOST_KEPT_SAMPLES)
        reader->error = error_new(EFBIG, "has more snapshots than a view with a time axis can hold. "
                                         "Choose threads with -t, or use -f report, folded, svg or pprof");
    return cursor_require(in, !reader->error);
}

void read_links(struct recording_reader *reader, struct cursor *in)
{
    reader->links.count = 0;
    if (in->left)
        bytes_append(&reader->links, in->at, in->left);
}

void read_samples(struct recording_reader *reader, struct cursor *in)
{
    struct last_sample *last = &reader->last;
    size_t link_count = reader->links.count;
    reader->links.count = 0;
    for (size_t i = 0; in->left; i++) {
        uint8_t link = i < link_count ? reader->links.items[i] : LINK_UNKNOWN;
        uint64_t head = cursor_varint(in);
        const struct read_tally *entry = read_subject(reader, in, head);
        if (head & SAMPLE_HAS_TIME)
            last->time += unzigzag(cursor_varint(in));
        if (head & SAMPLE_HAS_WEIGHT)
            last->weight += unzigzag(cursor_varint(in));
        if (!entry ||
            !cursor_require(in, last->time <= INT64_MAX && last->weight <= INT64_MAX - reader->total_weight))
            return;
        last->thread = entry->thread;
        reader->threads.items[entry->thread].last_tally = (uint64_t)(entry - reader->tallies.items) + 1;
        if (!entry->tally)
            continue;
        if (!has_room_for_sample(reader, in))
            return;

        /* profile_add_sample tries the latest tally first, which saves a lookup. */
        entry->tally->key.thread->latest = entry->tally;
        profile_add_linked_sample(reader->profile, entry->tally->key, last->time, last->weight,
                                  link < LINK_COUNT ? link : LINK_UNKNOWN);
        reader->sample_count++;
        reader->total_weight += last->weight;
        reader->latest_time = MAX(reader->latest_time, last->time);
    }
}

static void read_members(struct recording_reader *reader, struct cursor *in, bool has_peers)
{
    size_t count = cursor_count(in);
    if (!cursor_require(in, count > 0) || !reader_can_add(reader, in, count))
        return;
    struct deadlock deadlock = {0};
    for (size_t i = 0; i < count; i++) {
        const struct read_tally *member = CURSOR_ITEM(in, &reader->tallies);
        if (member && member->tally && member->tally->key.wait &&
            (has_peers || member->tally->key.wait->owner))
            VECTOR_PUSH(&deadlock.members, member->tally);
    }
    if (has_peers)
        deadlock.outsiders = read_optional_peers(reader, in);
    if (deadlock.members.count == count && !in->failed) {
        VECTOR_PUSH(&reader->profile->deadlocks, deadlock);
        return;
    }
    VECTOR_FREE(&deadlock.members);
    /* Some of its threads may have been left out. */
    cursor_require(in, reader->selection);
}

void read_deadlock(struct recording_reader *reader, struct cursor *in)
{
    read_members(reader, in, false);
}

void read_peer_deadlock(struct recording_reader *reader, struct cursor *in)
{
    read_members(reader, in, true);
}
