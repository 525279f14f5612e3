# Runs on the emulated Arm machine: a hung JVM beside its own thread dump, and busy ones.
# shellcheck shell=dash disable=SC2086 # $java is several words

ln -s /usr/lib/jvm/java-17-openjdk-arm64/bin/java /bin/java
java='java -Xss1m -Xmx64m -XX:-UsePerfData -cp /classes'

start $java -Xbatch -XX:-TieredCompilation -XX:CompileThreshold=2000 shop.Hang
kill -QUIT "$PID"
await Heap
cp /target.out dump
kill -STOP "$PID"
until [ "$(cut -d ')' -f 2 "/proc/$PID/task/"*/stat | cut -c 2 | sort -u)" = T ]; do usleep 10000; done
hstack -f json "$PID" >hang.json
hstack -f report "$PID" >hang.report
kill -KILL "$PID"

# sample NAME SECONDS JVM_OPTION...
sample() {
    local name="$1" seconds="$2"
    shift 2
    start $java "$@" shop.Busy library
    hstack -q -i 10ms -d "$seconds" --on-cpu -o "$name.json" "$PID"
    kill -KILL "$PID"
}

sample interpreted 8 -Xint
sample compiled 25
