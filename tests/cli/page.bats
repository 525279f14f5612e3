#!/usr/bin/env bats
# The HTML page, in Chromium. The files in page/ name each behaviour; one browser serves all of a file.

load helpers

in_chromium() {
    [[ -d $ROOT/tests/page/node_modules ]] || fail "run make page-tools first"
    node "$ROOT/tests/page/$1.test.js" 3>&-
}

three_threads_pause() {
    (($(hstack "$PID" | grep -c '^#0 .*pause') == 3))
}

has_deadlocked() {
    [[ $(hstack "$PID") == *'deadlock of'* ]]
}

@test "the page's summary, flame graph, tables, source and timeline give the known figures" {
    skip_if_sanitized
    in_chromium views
}

@test "the page stands hostile names, odd profiles, 1,000 threads and 5,000 frames" {
    skip_if_sanitized
    in_chromium edges
}

@test "the page of a real process agrees with the other views, and marks stale source and deadlocks" {
    cp "$ROOT/tests/programs/split.c" .
    gcc -D_GNU_SOURCE -O2 -g -pthread split.c -o split
    start ./split
    eventually three_threads_pause
    hstack -n 150 -i 2ms -e page-faults -o split.html "$PID"
    record_cpu_time split.hstack -i 2ms
    kill "$PID"

    start "$(program deadlock)"
    eventually has_deadlocked
    hstack -o deadlock.html "$PID"

    start "$(program other_ends)" pipe
    eventually has_deadlocked
    hstack -n 20 -i 10ms -o outsider.html "$PID"
    hstack -o stalls.html "$ROOT/tests/recording/stalls.hstack"
    in_chromium live
}
