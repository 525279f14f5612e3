# Judges the files that a guest wrote of tests/programs/split.c and deadlock.c.

load ../../cli/helpers

setup() {
    cd "$BATS_FILE_TMPDIR" || return
    export ROOT=$BATS_TEST_DIRNAME/../../..
}

has_whole_stacks() {
    local output
    output=$(<"$1")
    lacks '^exit status|incomplete'
    shows '^#[0-9]+ .* main .*split\.c:[0-9]+$'
    (($(grep -c ' in idle_worker .*split\.c:' "$1") == 3)) || fail "$output"
}

has_deadlock() {
    local output
    output=$(<"$1")
    lacks '^exit status|incomplete'
    shows 'deadlock of 2 threads'
    shows "\"left\" in left at .*deadlock\.c:$(line_of deadlock LEFT) waits for mutex ledger_lock, held by [0-9]+ \"right\""
}

has_hot_line() {
    shows "% +±[0-9]+ +(split +)?heavy +split\.c:[0-9]+ +(while \(n--\)|x = x \* x \+ 1)" "$(<"$1")"
}

is_refused_by_yama() {
    shows 'ptrace_scope is 1' "$(<"$1")"
    shows '^exit status 1$' "$(<"$1")"
}
