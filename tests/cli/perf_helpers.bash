# What the tests that use tracepoints share.

with_tracefs() {
    unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing && exec "$@"' sh "$@"
}
