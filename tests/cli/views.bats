#!/usr/bin/env bats
# The report, folded text and JSON, on real processes and through their real readers.

load helpers

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

# One run of split serves every test that only needs some samples.
setup_file() {
    export SPLIT=$SUITE/views-split.hstack
    cd "$SUITE" || return
    mkdir views && cd views || return
    start "$(program split)"
    hstack -n 400 -i 2ms -o "$SPLIT" "$PID"
    teardown
}

# json FILTER ARGUMENT...
json() {
    local filter=$1
    shift
    hstack -f json "$@" | jq -r "$filter"
}

all_stopped() {
    [[ $(states_of "$PID") == T ]]
}

@test "the report leads from the busy thread to its source line" {
    start "$(program split)"
    run -0 hstack -n 300 -i 2ms -f report "$PID"
    shows "^split \(pid $PID\): 300 snapshots in .*% CPU, 4 threads$"
    shows "^ +$PID +split .* split.c:[0-9]+"
    shows "^ +[0-9]+% +±[0-9]+ +heavy +split.c:$(line_of split HEAVY) +x = x \* x \+ 1; /\* @HEAVY"
    shows "3 threads +idle_worker +split.c:[0-9]+ +in pause$"
    shows "^Method: (timer|ptrace)"
    lacks "incomplete|PMU|deadlock|"$'\033'
}

@test "threads that sleep in one function for different callers get different rows" {
    start "$(program shared_wait)"
    eventually all_asleep "$PID"
    run -0 hstack -f report "$PID"
    shows "2 threads +await_row +shared_wait.c:$(line_of shared_wait ROW) +in pause" "$(grep -A1 ^Waiting <<<"$output")"
    shows "6 threads +await_request "

    kill -STOP "$PID"
    eventually all_stopped
    run -0 hstack -n 3 -f report "$PID"
    [[ $(grep -c stopped <<<"$output") == 1 ]]
}

@test "time in libc is charged to the line that calls it, in a static program too" {
    local flags
    for flags in -O2 -static; do
        start "$(program calls_strlen -g "$flags")"
        run -0 json '.hot_lines[0] | "\(.function):\(.line) \(.callee.label)"' -n 200 -i 2ms "$PID"
        shows "^measure:$(line_of calls_strlen STRLEN) (.*strlen|libc)"
        teardown
    done
}

@test "an ordinary user's report shows source text" {
    start "${ORDINARY_USER[@]}" "$(program split)"
    run -0 "${ORDINARY_USER[@]}" hstack -n 300 -i 2ms -f report "$PID"
    shows "@HEAVY"
}

@test "a stripped function is one row, and its module's build id is named" {
    local binary
    binary=$(program split -O2 -s -Wl,--build-id=0x0123456789abcdef)
    start "$binary"
    run -0 hstack -n 300 -i 2ms -f report "$PID"
    (($(grep -cE '±[0-9]+ +split\+0x' <<<"$output") <= 4))
    shows "±[0-9]+ +split\+0x[0-9a-f]+0$"
    shows "No names for $binary.*build id 0123456789abcdef"
}

@test "a deadlock is reported with its threads, locks and lines" {
    cp "$(program deadlock)" hung
    start ./hung
    run -0 hstack -f report "$PID"
    [[ $(grep -c '^Found a deadlock: 2 threads' <<<"$output") == 1 ]]
    local section
    section=$(sed -n '/^Found a deadlock/,/^$/p' <<<"$output")
    shows "\"left\" +left +deadlock.c:$(line_of deadlock LEFT) +pthread_mutex_lock\(&ledger_lock\)" "$section"
    shows 'waits for mutex accounts_lock, held by [0-9]+ "left"' "$section"
    lacks "bystander|listener" "$section"
    shows "\"listener\" .* on condition variable news"

    run -0 json '.deadlocks[].threads | sort_by(.name)[] | "\(.name) \(.wait.object) \(.wait.owner.name)"' -n 5 "$PID"
    [[ $output == $'left ledger_lock right\nright accounts_lock left' ]]
}

@test "JSON of a snapshot has arguments, waits and groups" {
    start "$(program calls_strlen -O0 -g)"
    run -0 json '.threads[0].frames[] | select(.function == "main") | .arguments[0] | "\(.name)=\(.value)"' "$PID"
    [[ $output == count=1 ]]
    start "$(program split)"
    run -0 json '.stacks[0] | "\(.count) \(.threads | length) \(.wait.call) \(.state)"' --group "$PID"
    [[ $output == "3 3 pause waiting" ]]
}

@test "folded, JSON, the tree and --sort agree on every total" {
    local heavy
    heavy=$(hstack -f folded --on-cpu "$SPLIT" | awk '/^main;heavy[; ]/ { sum += $NF } END { print sum }')
    ((heavy > 0))
    [[ $(hstack -f folded "$SPLIT" | awk '{ sum += $NF } END { print sum }') == 1600 ]]
    [[ $(json '[.stacks[].count] | add' "$SPLIT") == 1600 ]]
    [[ $(json '[.hot_lines[], .waits[] | .count] | add' "$SPLIT") == 1600 ]]
    [[ $(json '[.hot_lines[] | select(.function == "heavy").count] | add' "$SPLIT") == "$heavy" ]]
    [[ $(json '.tree[] | select(.label == "heavy").total.count' --tree --on-cpu "$SPLIT") == "$heavy" ]]
    [[ $(json '.callers[] | select(.label == "heavy" and .depth == 0).total.count' --callers --on-cpu "$SPLIT") == \
        "$(json '.tree[] | select(.label == "heavy").self.count' --tree --on-cpu "$SPLIT")" ]]
    [[ $(json '.rows[] | select(.symbol == "heavy").total.count' --sort dso,symbol --on-cpu "$SPLIT") == "$heavy" ]]
    [[ $(json '[.annotations[].lines[].instructions[].total.count] | add' --annotate heavy --on-cpu "$SPLIT") == "$heavy" ]]
    [[ $(json '[.rows[] | select(.self.significant)] | length' --diff "$SPLIT" "$SPLIT") == 0 ]]
}

@test "flamegraph.pl reads every folded line" {
    hstack -f folded --lines "$SPLIT" >split.folded
    run -0 --separate-stderr perl "$FLAMEGRAPH" split.folded
    shows "<title>all \(1,600 samples"
    shows "<title>heavy \(split.c:$(line_of split HEAVY)\) "
    # shellcheck disable=SC2154 # bats sets it
    [[ -z $stderr ]]
}

@test "pt-pmp and hstack-fold read a sampling run from a pipe" {
    start "$(program split)"
    hstack -q -n 50 -i 2ms "$PID" | cat >stacks.txt
    run -0 pt-pmp /dev/stdin <stacks.txt
    shows "^ *150 .*pause.*,idle_worker"
    run -0 "$ROOT/scripts/hstack-fold" stacks.txt
    shows "idle_worker;[_a-z]*pause 150$"
    shows "^main;heavy[; ]"
}

@test "hstack-fold gives what -f folded gives, from plain, grouped, CRLF and pasted text" {
    hstack -f folded --lines "$SPLIT" | LC_ALL=C sort >wanted
    hstack -f stacks "$SPLIT" | "$ROOT/scripts/hstack-fold" --lines | diff wanted -
    hstack -f stacks --group "$SPLIT" | sed 's/$/\r/' | "$ROOT/scripts/hstack-fold" --lines | diff wanted -
    hstack -f stacks --group "$SPLIT" | sed 's/^/>   /; s/  / \xc2\xa0/g' | tr '\n' '\r' |
        "$ROOT/scripts/hstack-fold" --lines | diff wanted -
}

@test "hstack-fold reads gdb's text, with C++ names, wrapped frames and variables" {
    cat >a=b.txt <<'END'
[New LWP 7]
Thread 2 (Thread 0x7f00 (LWP 8) "a b"):
#0  0x00007f01 in ?? () from /lib/libz.so.1
#1  <signal handler called>
#2  std::function<void (int)>::operator() (this=0x1, text=0x2 "x (y=1) at z.c:9")
    at /usr/include/c++/12/std_function.h:591
        local = 1
#3  0x00005501 in (anonymous namespace)::run(int, char) () at my app.cc:7
Backtrace stopped: previous frame inner to this frame (corrupt stack?)

Thread 1 (Thread 0x7f01 (LWP 7) "app"):
#0  spin (n=1) at a.c:3
#1  0x00005502 in main () at a.c:9
(gdb) #0  spin (n=2) at a.c:3
#1  0x00005502 in main () at a.c:9
END
    run -0 "$ROOT/scripts/hstack-fold" --lines a=b.txt
    diff - <(echo "$output") <<'END'
[incomplete];(anonymous namespace)::run(int, char) (my app.cc:7);std::function<void (int)>::operator() (std_function.h:591);<signal handler called>;libz.so.1 1
main (a.c:9);spin (a.c:3) 2
END
    run -1 "$ROOT/scripts/hstack-fold" <<<"no stacks here"
    shows "found no stacks"
}

@test "--annotate lists a function's instructions as objdump does, below their lines" {
    run -0 hstack --annotate heavy --on-cpu "$SPLIT"
    shows "^ .*% +$(line_of split HEAVY) +x = x \* x \+ 1"
    shows "[0-9a-f]+: +(imul|madd)"
    diff <(json '.annotations[0].lines[].instructions[].offset' --annotate heavy "$SPLIT" | sort) \
        <(objdump --disassemble=heavy --no-show-raw-insn "$(program split)" | sed -n 's/^ *\([0-9a-f]*\):\t.*/0x\1/p' | sort)

    run -0 hstack --annotate main --on-cpu "$SPLIT"
    shows "% +[0-9a-f]+: +(call|bl).* <heavy>"
    run -1 hstack --annotate haevy "$SPLIT"
    shows "Did you mean heavy"
}

@test "--annotate reads a 32-bit program" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    start "$(program split -O2 -g -m32)"
    run -0 hstack -n 50 -i 2ms --annotate heavy "$PID"
    shows "imull? +%e"
}

@test "source that has moved, changed or gone is found or marked" {
    cp "$ROOT/tests/programs/split.c" .
    gcc -O2 -g -D_GNU_SOURCE -pthread split.c -o split
    start ./split
    hstack -n 300 -i 2ms -o run.hstack "$PID"
    mkdir moved && sed 's/$/\r/' split.c >moved/split.c && rm split.c split
    run -0 hstack run.hstack
    shows "heavy .*\(source missing\)$"
    touch -d '1 hour ago' moved/split.c
    run -0 hstack --source-dir moved run.hstack
    shows "heavy +split.c:[0-9]+ +x = .*@HEAVY \*/$"
    touch -d '1 hour' moved/split.c
    run -0 hstack --source-dir moved run.hstack
    shows "heavy .*\(source newer\) x ="
    run -0 hstack --source-dir moved --no-source run.hstack
    lacks "@HEAVY|\(source"
}
