# Runs on two CPUs that have pointer authentication.
# shellcheck shell=dash

# settle COUNT: waits until no more than so many of the target's threads are awake.
settle() {
    until [ "$(cat "/proc/$PID"/task/*/stat | grep -vc ') S ')" -le "$1" ]; do
        usleep 10000
    done
}

record features grep -m 1 Features /proc/cpuinfo

for program in places places-signed places-bare; do
    start "$program"
    settle 1
    record "$program.stacks" hstack "$PID"
    if [ "$program" = places-signed ]; then
        record auto.folded hstack -n 40 -f folded "$PID"
        record timer.folded hstack -n 40 --method timer -f folded "$PID"
        record ptrace.folded hstack -n 40 --method ptrace -f folded "$PID"
    fi
    kill "$PID"
done

echo /core >/proc/sys/kernel/core_pattern
ulimit -c unlimited
start places-signed
settle 1
kill -ABRT "$PID"
wait "$PID"
record core.stacks hstack /core

start deadlock
settle 0
record deadlock.stacks hstack "$PID"
record static.stacks hstack-static "$PID"
kill "$PID"

for program in big_frames big_frames-signed; do
    start "$program"
    record "$program.folded" hstack -f folded "$PID"
    kill -USR1 "$PID"
    until grep ^pages /target.out >"$program.pages"; do
        usleep 10000
    done
    kill "$PID"
done

start restless
record restless.json hstack -n 600 -i 2ms --method ptrace -f json "$PID"
kill -USR1 "$PID"
wait "$PID"
cp /target.out restless.out
