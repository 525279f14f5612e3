#!/usr/bin/env bats
# Java's frames, thread names and locks, beside jstack. `make test-runtimes` runs this with every JDK on $PATH.
# shellcheck disable=SC2016,SC2030,SC2031,SC2317 # Java's names hold dollar signs, and bats has subshells

load helpers

# All that a JVM reserves is written to its core file.
JAVA=(env MALLOC_ARENA_MAX=1 java -Xss512k -Xmx16m -XX:ReservedCodeCacheSize=8m -XX:CompressedClassSpaceSize=8m
    -XX:-UsePerfData)
HANG=(-Xbatch -XX:-TieredCompilation -XX:CompileThreshold=2000 '-XX:CompileCommand=quiet'
    '-XX:CompileCommand=dontinline,shop.Hang::outer' shop.Hang)

# The tests that only look at a hung JVM share one.
setup_file() {
    export PROJECT=$SUITE/java HUNG
    export CLASSES=$PROJECT/target/classes
    mkdir -p "$CLASSES" "$PROJECT/src/main"
    cp -r "$ROOT/tests/programs/java" "$PROJECT/src/main"
    javac -J-XX:TieredStopAtLevel=1 -d "$CLASSES" "$PROJECT"/src/main/java/shop/*.java
    cd "$PROJECT" || return
    start "${JAVA[@]}" -cp "$CLASSES" "${HANG[@]}"
    HUNG=$PID
    jstack "$HUNG" >"$PROJECT/jstack"
    # Where a thread is woken now and then, only a stopped process gives the same snapshot each time.
    stop "$HUNG"
}

teardown_file() {
    kill -KILL "$HUNG"
    wait "$HUNG" 2>/dev/null || true
}

all_stopped() {
    [[ $(states_of "$1") == T ]]
}

stop() {
    kill -STOP "$1" && eventually all_stopped "$1"
}

# java_line CLASS TAG
java_line() {
    grep -n "/\* @$2\b" "$ROOT/tests/programs/java/shop/$1.java" | cut -d : -f 1
}

# same_as_jstack JSON: each thread of Hang has jstack's methods and lines.
same_as_jstack() {
    "$ROOT/tests/runtimes/java_stacks.py" "$PROJECT/jstack" "$1"
}

shows_both_deadlocks() {
    shows "\"left\".*shop.Hang.enterBoth.*Hang.java:$(java_line Hang enter)"
    shows 'for monitor 0x[0-9a-f]+ \(shop.Hang\$Stock\), held by [0-9]+ "right"'
    shows 'for monitor 0x[0-9a-f]+ \(shop.Hang\$Ledger\), held by [0-9]+ "left"'
    shows "\"north\".*shop.Hang.lockBoth.*Hang.java:$(java_line Hang lock)"
    shows 'for ReentrantLock 0x[0-9a-f]+, held by [0-9]+ "south"'
    shows 'for ReentrantLock 0x[0-9a-f]+, held by [0-9]+ "north"'
    [[ $(grep -c '^Found a deadlock' <<<"$output") == 2 ]]
}

@test "a stopped JVM has jstack's methods, lines and thread names" {
    hstack -f json "$HUNG" >stacks.json
    same_as_jstack stacks.json
    [[ $(jq '.incomplete.count' stacks.json) == 0 ]]
    shows '^café with a long name$' "$(jq -r '.threads[].name' stacks.json)"
    shows '^日本 😴$' "$(jq -r '.threads[].name' stacks.json)"
    lacks hunter2 "$(cat stacks.json)"
}

@test "inlined methods are frames of their own, and the VM's frames lie between those of Java" {
    run -0 hstack "$HUNG"
    address=$(stack_of compiled | awk '/ in shop.Hang.outer /{ print $2 }')
    shows "$address in shop.Hang.innermost \(\) at Hang.java:$(java_line Hang innermost)$" "$(stack_of compiled)"
    shows "$address in shop.Hang.middle \(\) at Hang.java:$(java_line Hang middle)$" "$(stack_of compiled)"
    shows 'SlowToLoad.<clinit> .*libjvm.so.* java.lang.Class.forName0 .* shop.Hang.lambda' "$(stack_of loader | tr '\n' ' ')"
}

@test "the owners of monitors and of ReentrantLock are named, and so are their deadlocks" {
    run -0 hstack -f report "$HUNG"
    shows_both_deadlocks
    run -0 hstack "$HUNG"
    shows 'for monitor 0x[0-9a-f]+ \(class shop.Hang\$Stock\), held by [0-9]+ "notifier"' "$(stack_of notified)"
}

@test "--native shows no Java" {
    run -0 hstack --native "$HUNG"
    shows libjvm.so
    lacks 'shop\.Hang'
}

@test "a core file has the same frames, names and deadlocks" {
    skip_if_sanitized
    gdb -nx -batch -readnever -iex 'set debuginfod enabled off' -p "$HUNG" -ex 'gcore core' >/dev/null 2>&1
    hstack -f json core >stacks.json
    same_as_jstack stacks.json
    run -0 hstack -f report core
    shows_both_deadlocks
}

@test "a sampled JVM in a PID namespace keeps its frames and locks in a recording" {
    needs_root
    skip_if_sanitized
    start unshare --pid --fork --mount-proc --kill-child "${JAVA[@]}" -cp "$CLASSES" "${HANG[@]}"
    PID=$(pgrep -P "$PID")
    has_both() {
        hstack -q -n 10 -o run.hstack "$PID" && [[ $(hstack -f json run.hstack | jq '.deadlocks | length') == 2 ]]
    }
    eventually has_both
    run -0 hstack -f report --off-cpu run.hstack
    shows_both_deadlocks
    shows '"joiner".*to join thread [0-9]+ "left"'
    shows 'second.lock\(\);'
}

@test "a deoptimised frame keeps its methods, with ptrace alone too" {
    skip_if_sanitized
    start_as ptrace "${JAVA[@]}" -cp "$CLASSES" "${HANG[@]}"
    compiled_frames() {
        as_rights ptrace hstack -f json "$PID" |
            jq -r '.threads[] | select(.name == "compiled") | .frames[] | select(.module == "Java") | "\(.address) \(.function):\(.line)"'
    }
    before=$(compiled_frames)
    touch deoptimize
    eventually grep -q deoptimized target.out
    after=$(compiled_frames)
    shows "shop.Hang.innermost:$(java_line Hang innermost)" "$after"
    [[ $(cut -d ' ' -f 2 <<<"$before") == "$(cut -d ' ' -f 2 <<<"$after")" ]]
    # The return address has been patched.
    [[ $before != "$after" ]]
}

@test "a row for the JDK's code leads with the program's own line, and its text" {
    start "${JAVA[@]}" -cp "$CLASSES" shop.Busy library
    has_row() {
        record_cpu_time run.hstack -i 1ms &&
            hstack -f json run.hstack | jq -e --argjson line "$(java_line Busy format)" \
                '.hot_lines | any(.function == "shop.Busy.library" and .line == $line and (.source | test("computeIfAbsent")))'
    }
    eventually has_row
}

@test "a version that is not known gives native frames, and one line" {
    skip_if_sanitized
    start "${JAVA[@]}" -Xint -cp "$CLASSES" shop.Busy library
    stop "$PID"
    read -r base library < <(awk '/libjvm.so/ { sub("-.*", "", $1); print $1, $6; exit }' "/proc/$PID/maps")
    offset=$(nm "$library" | awk '/Abstract_VM_Version17_vm_major_version/ { print $1 }')
    printf '\x63' | dd of="/proc/$PID/mem" bs=1 seek=$((0x$base + 0x$offset)) conv=notrunc status=none
    run -0 hstack "$PID"
    [[ $(grep -c 'Java 99 is not known, so only native frames are shown' <<<"$output") == 1 ]]
    shows libjvm.so
    lacks 'shop\.Busy'
}
