#!/usr/bin/env bats
# The HTML page, in Chromium. The files in page/ name each behaviour; one browser serves all of a file.

load helpers

in_chromium() {
    [[ -d $ROOT/tests/page/node_modules ]] || fail "run make page-tools first"
    node "$ROOT/tests/page/$1.test.js" 3>&-
}

@test "the page's summary, flame graph, tables, source and timeline give the known figures" {
    in_chromium views
}

@test "the page stands hostile names, odd profiles, 1,000 threads and 5,000 frames" {
    in_chromium edges
}

@test "the page of a real process agrees with the other views, and marks stale source and deadlocks" {
    cp "$ROOT/tests/programs/split.c" .
    gcc -D_GNU_SOURCE -O2 -g -pthread split.c -o split
    start ./split
    hstack -n 150 -i 2ms -e page-faults -o split.html "$PID"
    hstack -n 150 -i 2ms -o split.hstack "$PID"
    kill "$PID"

    start "$(program deadlock)"
    has_deadlocked() { hstack "$PID" | grep -q 'deadlock of'; }
    eventually has_deadlocked
    hstack -o deadlock.html "$PID"
    in_chromium live
}
