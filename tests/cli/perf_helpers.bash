# What the tests that use tracepoints share.

with_tracefs() {
    unshare --mount sh -c 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing &&
        exec "$@"' sh "$@"
}
