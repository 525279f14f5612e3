# Java with the JDK on $PATH: whole stacks, true shares, and the cost of a snapshot beside jstack's.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

mkdir -p classes
javac -d classes "$ROOT"/tests/programs/java/shop/*.java

start java -cp classes shop.Busy library
hstack -q -i 1ms -d 4 --on-cpu -o java.json "$PID"
end_targets
counts=$("$ROOT/tests/runtimes/java_calls.py" java.json -cp classes 2>>messages.log)
row "Java's library work: incomplete stacks (%)" \
    "$(calculate "100 - 100 * $(figure complete "$counts") / $(figure stacks "$counts")")" 1 "the goal" 1
row "  stacks with a call that the bytecode lacks" "$(figure impossible "$counts")" 0 "the goal" 0

# The first lines are from before the methods were compiled.
start java -cp classes shop.Busy shares
wait_until awk 'END { exit NR < 20 }' target.out
read -r _ hashing sorting < <(tail -n 1 target.out)
hstack -q -i 1ms -d 4 --on-cpu -f folded -o java.folded "$PID"
measured=$(awk -v a="$hashing" -v b="$sorting" 'END { print 100 * ($2 - a) / ($2 - a + $3 - b) }' target.out)
end_targets
ours=$(awk '/Busy.task/ { all += $NF } /Busy.hash/ { part += $NF } END { print 100 * part / all }' java.folded)
row "Java thread pool: error of a method's share (points)" "$(calculate "sqrt(($ours - $measured) ^ 2)")" 4 "the goal" 1

# The JVM has a safepoint of its own to clean up now and then.
safepoints() {
    grep 'Safepoint "' target.out | grep -vc '"Cleanup"'
}

start java -Xbatch -XX:-TieredCompilation -XX:CompileThreshold=2000 -Xlog:safepoint -cp classes shop.Hang 1000
before=$(safepoints)
ours=$(measure 5 hstack "$PID")
caused=$(($(safepoints) - before))
peer=$(measure 5 jstack "$PID")
row "One snapshot of a JVM with 1,000 threads (ms)" "$(figure wall_ms "$ours")" "$(figure wall_ms "$peer")" jstack 0.5
row "  safepoints" "$caused" 0 "the goal" 0

jstack "$PID" >java.jstack
kill -STOP "$PID"
hstack -f json "$PID" >java.json
counts=$("$ROOT/tests/runtimes/java_stacks.py" java.jstack java.json 2>>messages.log || true)
row "  sleepers whose frames are not jstack's" $(($(figure threads "$counts") - $(figure same "$counts"))) 0 "the goal" 0
