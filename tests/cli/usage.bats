#!/usr/bin/env bats
# Wrong options, targets that cannot be read, and where the output goes.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

# refuses STATUS REGEX COMMAND...: one line on standard error, and nothing on standard output.
refuses() {
    local wanted=$1 pattern=$2
    shift 2
    run "-$wanted" --separate-stderr "$@"
    [[ -z $output && $stderr != *$'\n'* ]] || fail "more than one line:" "$output" "$stderr"
    shows "^hstack: .*$pattern" "$stderr"
}

@test "wrong usage gets one line with the cause and the way out, and status 2" {
    refuses 2 'no target' hstack
    refuses 2 '-i 10mss: unknown unit "mss" \(use us, ms, s or m\)' hstack -i 10mss 1
    refuses 2 '-i 10: the unit is missing' hstack -i 10 1
    refuses 2 '-d 1,5: a comma is ambiguous' hstack -d 1,5 1
    refuses 2 '-n -3: expected a whole number' hstack -n -3 1
    refuses 2 'the fastest rate' hstack -F 1000000 1
    refuses 2 'rate is given twice' hstack -F 99 -i 1ms 1
    refuses 2 '--thraeds: unknown option \(nearest: .*threads' hstack --thraeds 1
    refuses 2 'unknown option -z' hstack -z 1
    refuses 2 '-n needs a value' hstack 1 -n
    refuses 2 'unknown format \(use stacks, report, .* or recording\)' hstack -f flame 1
    refuses 2 '-f svg cannot show --tree.*: use report, json or html$' hstack --tree -o out.svg 1
    refuses 2 '-f speedscope cannot show --diff' hstack --diff before.hstack -o out.speedscope.json 1
    refuses 2 'unknown key "cpu"' hstack --sort comm,cpu 1
    refuses 2 'exclude each other' hstack --on-cpu --off-cpu 1
    refuses 2 'the target is empty' hstack ""
    refuses 2 'no process or thread can have that id' hstack 99999999999
    refuses 2 'a command must follow' hstack --
    refuses 2 'give -o FILE' hstack -f json -- true
    refuses 2 '--debug-dir nowhere: No such file' hstack --debug-dir nowhere 1
}

@test "--help fits two screens and names every option of the man page" {
    run -0 hstack --help
    ((${#lines[@]} <= 50 && $(wc -L <<<"$output") <= 90))
    mapfile -t options < <(grep -oP '\{"\K[a-z-]+(?=", [01],)' "$ROOT/src/cli/options.c")
    ((${#options[@]} > 30))
    for option in "${options[@]}"; do
        [[ $option =~ ^(pid|help|version)$ ]] || shows "--$option\b"
        for file in docs/hstack.1 scripts/completion/hstack.bash scripts/completion/_hstack; do
            shows "--$option\b" "$(sed 's/\\-/-/g' "$ROOT/$file")"
        done
    done
}

@test "a missing process, a zombie and a kernel thread each get their own reason, and status 1" {
    refuses 1 'no such process' hstack 4194304
    refuses 1 'no such thread' hstack -t 4194304
    refuses 1 'no such file or process' hstack no-such-program
    start /usr/bin/python3 -uc 'import os, time; print("ready", os.fork() or os._exit(0)); time.sleep(60)'
    eventually grep -q zombie "/proc/$PID/status"
    refuses 1 'it is a zombie' hstack "$PID"
    refuses 1 'it is a zombie' hstack -n 5 "$PID"
    grep -qs kthreadd /proc/2/comm || skip "no kernel thread is visible here"
    refuses 1 'kernel thread' hstack 2
}

@test "another user's process names its owner, and a root without CAP_SYS_PTRACE is told of it" {
    needs_root
    start "$(program idle_pool)" 1
    refuses 1 "cannot read process $PID \(idle_pool\): it belongs to root\. Run with sudo\." "${ORDINARY_USER[@]}" hstack "$PID"
    start "${ORDINARY_USER[@]}" "$(program idle_pool)" 1
    refuses 1 'CAP_SYS_PTRACE.*--cap-add' setpriv --bounding-set=-sys_ptrace hstack -n 3 "$PID"
}

@test "-o is checked before sampling, picks the format, and leaves an earlier file alone on failure" {
    start "$(program split)"
    refuses 1 'cannot write missing/out.svg: No such file' hstack -d 1h -o missing/out.svg "$PID"
    refuses 1 'cannot write \.: Is a directory' hstack -d 1h -o . "$PID"
    echo earlier | tee out.json >out.hstack
    refuses 1 'no such process' hstack -n 2 -o out.json 4194304
    refuses 1 'no such process' hstack -n 2 -o out.hstack 4194304
    refuses 1 'File too large' prlimit --fsize=200 hstack -n 2 -o out.json "$PID"
    [[ $(cat out.json out.hstack) == $'earlier\nearlier' && $(find . -type f | wc -l) == 3 ]]

    chmod 600 out.json
    ln -s out.json LINK.JSON
    run -0 hstack -n 2 -o LINK.JSON "$PID"
    [[ -L LINK.JSON && $(stat -c %a out.json) == 600 && $(jq .version out.json) == 1 ]]
}

@test "the file that is being read is never replaced by a view of it" {
    start "$(program split)"
    run -0 hstack -n 2 -o run.hstack "$PID"
    refuses 2 'would replace the file' hstack run.hstack -f folded -o ./run.hstack
}

@test "an option that cannot take effect is refused, and an empty result says why" {
    start "$(program idle_pool)" 1
    eventually all_asleep "$PID"
    run -0 hstack -n 2 -o run.hstack "$PID"
    refuses 1 '-e picks among the events of a perf.data' hstack -e cycles run.hstack
    refuses 2 'redirect it' hstack --list-events -o events.json
    refuses 0 'no thread was on a CPU' hstack --on-cpu "$PID"
}

@test "a name selects processes by their name or their program's, unless a file that hstack reads has it" {
    local name=pool-with-a-long-name-$$
    cp "$(program idle_pool)" "$name"
    ln -s "$name" "link-$$"
    start "./$name" 0
    local first=$PID
    start "./link-$$" 0
    run -0 hstack -f json "$name"
    [[ $(jq -c '[.processes[].pid] | sort' <<<"$output") == "$(jq -nc "[$first, $PID] | sort")" ]]
    rm "$name" "link-$$"
    run -0 hstack -n 2 -f json "$name"
    [[ $(jq '.processes | length' <<<"$output") == 2 ]]
    run -0 hstack -f json "link-$$"
    [[ $(jq '.processes[].pid' <<<"$output") == "$PID" ]]
    refuses 1 "no such file or process \(nearest: link-$$" hstack "lnik-$$"

    hstack -f recording -o "link-$$" "$first"
    run -0 hstack -f json "link-$$"
    [[ $(jq '.processes[].pid' <<<"$output") == "$first" ]]
    refuses 2 'only ids select within it' hstack "link-$$" "$name"
    refuses 2 'only ids select within it' hstack "$name" "link-$$"
}

@test "with -I, -n counts tables, and a reader that leaves ends them silently" {
    start "$(program idle_pool)" 1
    run -0 --separate-stderr hstack -I 50ms -n 2 -f json "$PID"
    [[ $(jq -sc 'map(.elapsed_ns >= 50e6)' <<<"$output") == '[true,true]' ]]
    run -0 --separate-stderr bash -c "hstack -I 10ms $PID | head -n 1"
    [[ ${#lines[@]} == 1 && -z $stderr ]]
}
