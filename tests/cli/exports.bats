#!/usr/bin/env bats
# Other tools' formats, each through its real reader.

load helpers

MODULES=$ROOT/tests/page/node_modules

# $RUN is a recording of two_threads, with one thread in its loop and one waiting. $SCENE is a made-up one, whose
# samples have equal weights.
setup_file() {
    setup
    start "$(program two_threads)"
    eventually grep -q '^State:.S' "/proc/$PID/status"
    record_cpu_time run.hstack -i 2ms
    printf '%s\n' '1 app run 30 main work' '1 app run 5 !' '1 app queue 15 main work' '2 idle wait 50 ? rest' |
        tr ' ' '\t' | "$BUILD/scene" >scene.hstack
    export RUN=$PWD/run.hstack SCENE=$PWD/scene.hstack MAIN_THREAD=$PID
    teardown
}

# snapshots_in FUNCTION: how many stacks of $RUN pass through it.
snapshots_in() {
    output=$(hstack -f folded "$RUN") count_of "(^|;)$1[; ]"
}

# pprof FILE OPTION...
pprof() {
    HOME=$PWD go tool pprof "${@:2}" "$1"
}

# pprof_total FILE TYPE
pprof_total() {
    pprof "$1" -top -nodefraction=0 -unit=ns -sample_index="$2" | sed -nE 's/.* of ([0-9]+)(ns)? total$/\1/p'
}

check_speedscope() {
    (cd "$MODULES/.." && node --input-type=commonjs -e '
        const Ajv = require("ajv");
        const check = new Ajv().compile(require("speedscope/dist/release/file-format-schema.json"));
        if (!check(JSON.parse(require("fs").readFileSync(0, "utf8")))) throw JSON.stringify(check.errors);') <"$1"
}

# Each stack of a speedscope file as "a;b;c WEIGHT".
speedscope_stacks() {
    jq -r '.shared.frames as $frames | .profiles[] | [.samples, .weights] | transpose[]
        | (.[0] | map($frames[.].name) | join(";")) + " \(.[1])"' "$1"
}

# It writes "thread`a,thread`b 3"; this gives "a;b 3".
collapse_perf_script() {
    "$MODULES/.bin/stackcollapse-perf" | sed -E 's/(^|,)[][a-z_]+`/\1/g; s/,/;/g' | sort
}

sum_of_last_column() {
    awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

@test "pprof -top ranks functions, marks inlined calls, and has CPU and wall time" {
    hstack "$RUN" -o run.pb.gz
    run -0 pprof run.pb.gz -top -sample_index=samples
    shows '^File: two_threads$'
    shows "^Build ID: $(readelf -n "$(program two_threads)" | awk '/Build ID/ { print $3 }')$"
    shows " $(snapshots_in turn) +[0-9.]+%  turn \(inline\)$"
    shows " $(snapshots_in main) +[0-9.]+%  main$"
    run -0 pprof run.pb.gz -top
    shows '^Type: wall$'
    run -0 pprof run.pb.gz -top -sample_index=cpu
    lacks ' main$'
    hstack "$RUN" --on-cpu -o cpu.pb.gz
    shows '^Type: cpu$' "$(pprof cpu.pb.gz -top)"
    [[ $(pprof_total cpu.pb.gz wall) == "$(pprof_total run.pb.gz cpu)" ]]
}

@test "pprof -list shows the hot line, and labels pick threads" {
    hstack "$RUN" -o run.pb.gz
    run -0 pprof run.pb.gz -list '^(turn|spin)$' -sample_index=samples
    shows " $(snapshots_in turn) +$(line_of two_threads TURN): +while \(forever\)"
    shows "\. +$(snapshots_in turn) +$(line_of two_threads SPIN): +turn\(\);"
    run -0 pprof run.pb.gz -top -tagfocus=thread=spinner
    shows ' spin$'
    lacks ' main$'
    run -0 pprof run.pb.gz -top -tagfocus="tid=^$MAIN_THREAD$"
    shows ' main$'
    lacks ' spin$'
}

@test "pprof, speedscope and perf-script count the sampled event" {
    hstack -q --sample-on page-faults -c 3 -o faults.hstack -- awk 'BEGIN { while (i < 20000) a[i++] = i }'
    faults=$(hstack -f folded faults.hstack | sum_of_last_column)
    ((faults > 100))
    hstack faults.hstack -o faults.pb.gz
    shows '^Type: page-faults' "$(pprof faults.pb.gz -top)"
    [[ $(pprof_total faults.pb.gz 1) == "$faults" ]]
    hstack faults.hstack -o faults.speedscope.json
    jq -e --argjson faults "$faults" '.profiles[0] | .unit == "none" and .endValue == $faults' faults.speedscope.json
    [[ $(hstack -f perf-script faults.hstack | grep -cE ' 3 page-faults[:a-z]*:$') == $((faults / 3)) ]]
}

@test "speedscope's file fits its schema, with a profile for each thread" {
    hstack "$RUN" -o run.speedscope.json
    check_speedscope run.speedscope.json
    jq -e '(.profiles | length) == 2 and (.profiles[.activeProfileIndex].name | startswith("spinner"))
        and all(.profiles[]; .unit == "nanoseconds" and .endValue == (.weights | add))' run.speedscope.json
    diff <(speedscope_stacks run.speedscope.json | cut -d ' ' -f 1 | sort -u) \
        <(hstack -f folded "$RUN" | cut -d ' ' -f 1 | sort)

    hstack "$RUN" --lines -o lines.speedscope.json
    shows ";turn \(two_threads.c:$(line_of two_threads TURN)\) " "$(speedscope_stacks lines.speedscope.json)"
    jq 'del(.profiles[0].weights)' run.speedscope.json >broken.json
    run ! check_speedscope broken.json
}

@test "perf-script folds to the stacks of folded" {
    diff <(hstack -f perf-script "$SCENE" | collapse_perf_script) <(hstack -f folded "$SCENE" | sort)
    run -0 hstack -f perf-script "$RUN"
    shows "^spinner +$MAIN_THREAD/[0-9]+ +0\.[0-9]{6}: +[0-9]+ wall-clock:$"
}

@test "a single snapshot counts each thread once" {
    start "$(program two_threads)"
    hstack "$PID" -o one.pb.gz
    [[ $(pprof_total one.pb.gz samples) == 2 ]]
    hstack "$PID" -o one.speedscope.json
    [[ $(speedscope_stacks one.speedscope.json | sum_of_last_column) == 2 ]]
    [[ $(hstack -f perf-script "$PID" | grep -c ' 1 samples:$') == 2 ]]
}

@test "the totals agree across all formats, for all, running and waiting threads" {
    skip_if_sanitized
    counts=()
    for states in --on-cpu --off-cpu ''; do
        show() { hstack $states "$SCENE" -f "$1"; }
        count=$(show folded | sum_of_last_column)
        counts+=("$count")
        show pprof >run.pb.gz
        weight=$(pprof_total run.pb.gz wall)
        ((weight > count * 100000))

        [[ $(pprof_total run.pb.gz samples) == "$count" ]]
        [[ $(show stacks | grep -c '^Thread') == "$count" ]]
        [[ $(show perf-script | collapse_perf_script | sum_of_last_column) == "$count" ]]
        [[ $(show perf-script | awk '/-clock:$/ { print $(NF - 1) }' | sum_of_last_column) == "$weight" ]]
        [[ $(show speedscope | jq '[.profiles[].weights[]] | add') == "$weight" ]]
        [[ $(show json | jq -r '"\([.stacks[].count] | add) \([.stacks[].weight] | add)"') == "$count $weight" ]]
        shows ">$count snapshots? in " "$(show svg)"
        show html >"page$states.html"
    done
    [[ ${counts[*]} == '35 65 100' ]]
    run -0 node "$ROOT/tests/page/totals.js" page--on-cpu.html page--off-cpu.html page.html 3>&-
    [[ $(grep -oP '\(\K\d+(?= snapshot)' <<<"$output" | xargs) == "${counts[*]}" ]]
}

@test "hostile names stay text" {
    objcopy --redefine-sym spin=$'(</script>;"\'\n\xff' "$(program two_threads -O2)" 'a b'
    start './a b' $'#1 2;"\n\xfe'
    record_cpu_time run.hstack -i 5ms --method ptrace

    hstack run.hstack -o run.pb.gz
    run -0 pprof run.pb.gz -traces
    shows '\(</script>;"'\''\\n\\xff$'
    shows 'thread: +#1 2;"\\n\\xfe$'

    hstack run.hstack -o run.speedscope.json
    iconv -f UTF-8 -t UTF-8 run.speedscope.json >/dev/null
    check_speedscope run.speedscope.json
    shows ';\(</script>;"'\''\\n\\xff[; ]' "$(speedscope_stacks run.speedscope.json)"

    run -0 hstack -f perf-script run.hstack
    shows '^_#1_2:"\\n\\xfe +[0-9]+/[0-9]+ '
    shows ' _\(</script>:"'\''\\n\\xff \(/.*/a_b\)$'
    ! grep -vE $'^$|^[^ #\t][^ ;]* +[0-9]+/[0-9]+ +[0-9.]+: +[0-9]+ wall-clock:$|^\t *[0-9a-f]+ [^ ;(][^ ;]* \\([^ ]+\\)$' <<<"$output" ||
        fail "those lines are neither a sample's nor a frame's"
}
