#!/usr/bin/env bats
# Real work in the JDK that is first on $PATH and installed in $JDK, with its stacks checked against its bytecode.
# shellcheck disable=SC2016 # Java's names hold dollar signs

load ../cli/helpers

setup_file() {
    export CLASSES=$SUITE/classes
    mkdir -p "$CLASSES"
    javac -d "$CLASSES" "$ROOT"/tests/programs/java/shop/*.java
}

# stacks_are_true JSON PERCENT: that share of the running stacks is complete, and none is impossible.
stacks_are_true() {
    local stacks complete impossible
    eval "$("$ROOT/tests/runtimes/java_calls.py" "$1" -cp "$CLASSES:$(find "$JDK/" -name tools.jar)")"
    echo "# $complete of $stacks complete, $impossible impossible" >&3
    ((stacks >= 100 && complete * 100 >= stacks * $2 && impossible == 0))
}

# samples WORK PERCENT JVM_OPTION...
samples() {
    start java "${@:3}" -cp "$CLASSES" shop.Busy "$1"
    hstack -q -i 1ms -d 3 --on-cpu -o run.json "$PID"
    stacks_are_true run.json "$2"
}

@test "library work" {
    samples library 98
}

@test "library work in the interpreter" {
    samples library 98 -Xint
}

@test "library work with every instruction described" {
    samples library 98 -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints
}

@test "exceptions" {
    samples throw 95
}

@test "javac" {
    unzip -q "$(find "$JDK/" -name src.zip)" '*java/util/*' -d sources
    options=(-nowarn -d .)
    [[ ! -d sources/java.base ]] || options+=(--patch-module java.base=sources/java.base)
    mapfile -t files < <(find sources/java.base sources/java -name '*.java' 2>/dev/null)
    # The run may end before javac does.
    spawn javac "${options[@]}" "${files[@]}"
    hstack -q -i 1ms -d 5 --on-cpu -o run.json "$PID"
    stacks_are_true run.json 97
}

@test "the shares of a thread pool's work are those that it measured" {
    start java -cp "$CLASSES" shop.Busy shares
    eventually awk 'END { exit NR < 20 }' target.out
    read -r _ hashing sorting < <(tail -n 1 target.out)
    output=$(hstack -q -i 1ms -d 4 --on-cpu -f folded --lines "$PID" | grep 'Busy.task')
    measured=$(awk -v a="$hashing" -v b="$sorting" 'END { print 100 * ($2 - a) / ($2 - a + $3 - b) }' target.out)
    ours=$(share_of "Busy.task[^;]*:$(grep -n '@hash' "$ROOT/tests/programs/java/shop/Busy.java" | cut -d : -f 1)|Busy.hash")
    echo "# $ours% beside $measured%" >&3
    within "$ours" "$measured" 4
}

@test "a class that takes the addresses of another gets none of its samples" {
    start java -Xbatch -Xmx16m -XX:+UseSerialGC -XX:ReservedCodeCacheSize=4m -cp "$CLASSES" shop.Busy reload
    output=$(hstack -q -i 1ms -d 4 --on-cpu -f folded "$PID")
    shows 'runRed;shop.Busy\$Red'
    shows 'runBlue;shop.Busy\$Blue'
    lacks 'runRed.*\$Blue|runBlue.*\$Red'
}

@test "names and owners are read with every collector and layout of objects" {
    local options tried=0
    for options in -XX:+UseSerialGC -XX:+UseParallelGC -XX:+UseG1GC -XX:+UseShenandoahGC -XX:-UseCompressedOops \
        '-XX:-UseCompressedOops -XX:-UseCompressedClassPointers' -XX:+UseCompactObjectHeaders -XX:-CompactStrings \
        -XX:LockingMode=1 -XX:LockingMode=2 -XX:ObjectAlignmentInBytes=16 -XX:HeapBaseMinAddress=64g; do
        read -ra java <<<"java -XX:+UnlockExperimentalVMOptions -Xmx64m $options"
        "${java[@]}" -version &>/dev/null || continue
        start "${java[@]}" -cp "$CLASSES" shop.Hang
        kill -STOP "$PID"
        eventually is_stopped
        output=$options$'\n'$(hstack -f report --off-cpu "$PID" && hstack "$PID" | grep ^Thread)
        shows 'monitor 0x[0-9a-f]+ \(shop.Hang\$Stock\), held by [0-9]+ "right"'
        shows 'ReentrantLock 0x[0-9a-f]+, held by [0-9]+ "south"'
        shows '"café with a long name"'
        kill -KILL "$PID"
        tried=$((tried + 1))
    done
    ((tried >= 5))
}

is_stopped() {
    [[ $(states_of "$PID") == T ]]
}

@test "garbled memory gives no crash and no hang" {
    start java -Xbatch -cp "$CLASSES" shop.Hang
    garble=$(program garble -O2 -shared -fPIC)
    for seed in {1..20}; do
        GARBLE_SEED=$seed LD_PRELOAD=$garble ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 \
            timeout 20 hstack --no-args "$PID" >>stacks
    done
    grep -q 'shop\.Hang' stacks
    grep -q incomplete stacks
}
