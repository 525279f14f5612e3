/* Describes the other end of a wait in words. */
#include "hstack/model/peer.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"

char *peer_describe(const struct peer *peer)
{
    int indent = 2 * (int)peer->depth;
    const char *situation = peer->situation ?: "";
    if (!peer->pid)
        return text_format("%*s%s", indent, "", situation);
    AUTO_FREE char *process = peer->pid == peer->tid ? xstrdup("") : text_format(" of process %d", peer->pid);
    return text_format("%*s%s%sits %s %d \"%s\"%s %s", indent, "", situation, *situation ? ": " : "",
                       peer->role ?: "peer", peer->tid, peer->name ?: "??", process,
                       peer->activity ?: "is not known");
}

char *peer_describe_member(const struct peer *peer)
{
    AUTO_FREE char *place =
        peer->line ? text_format(" at %s:%u", peer->file ?: "??", peer->line) : xstrdup("");
    return text_format("%d \"%s\" in %s%s %s", peer->tid, peer->name ?: "??", peer->function ?: "??", place,
                       peer->activity ?: "waits");
}
