# What the tests that use perf events share.

# needs_perf_events [COMMAND...]: for the user that the command, such as $ORDINARY_USER, changes to.
needs_perf_events() {
    "$@" perf stat -e task-clock true &>/dev/null || skip "perf events are forbidden here"
}

needs_ordinary_perf_events() {
    needs_perf_events "${ORDINARY_USER[@]}"
}

with_tracefs() {
    unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing && exec "$@"' sh "$@"
}
