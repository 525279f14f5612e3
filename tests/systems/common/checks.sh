# The checks of every system: the main job, a deadlock, shares and harm, with each set of rights.
# shellcheck shell=dash disable=SC2086 # the prefixes and $kinds are several words

# limit PTRACE_SCOPE PERF_EVENT_PARANOID
limit() {
    echo "$1" >/proc/sys/kernel/yama/ptrace_scope
    echo "$2" >/proc/sys/kernel/perf_event_paranoid
}

kinds='epoll_wait recv-timeout connect sigtimedwait writev'
# On Arm, glibc 2.41 keeps no copy of a cancellable call's first argument, which a restart needs.
[ "$(uname -m)" = x86_64 ] || kinds="$kinds semtimedop io_uring-wait read-urandom"

# attach NAME [PREFIX]
attach() {
    start $2 split
    record "$1.single" $2 hstack "$PID"
    record "$1.messages" $2 hstack -n 700 -i 4ms -o "$1.hstack" "$PID"
    kill "$PID"
    start $2 deadlock
    record "$1.deadlock" $2 hstack "$PID"
    kill "$PID"
    AS_OWNER="$2" HSTACK="$2 hstack" record "$1.harm" calls long_calls 300 1 $kinds
}

# as_parent NAME: all that Yama leaves to an ordinary user.
as_parent() {
    record "$1.single" adopt split hstack
    record "$1.deadlock" adopt deadlock hstack
    record "$1.messages" $AS_USER hstack -i 4ms -o "$1.hstack" -- sh -c 'split & sleep 3; kill $!'
    for kind in $kinds; do
        $AS_USER hstack -q -F 999 -o /tmp/harm.folded -- long_calls "$kind" 0 300 || echo "exit status $?"
    done >"$1.harm" 2>&1
}

uname -r >release
[ ! -e /bin/call_effects_test ] || record table call_effects_test

limit 1 3
attach root
limit 0 2
attach paranoid-2 "$AS_USER"
limit 0 3
attach paranoid-3 "$AS_USER"
limit 1 2
as_parent yama-paranoid-2
limit 1 3
as_parent yama-paranoid-3

start $AS_USER deadlock
record refused $AS_USER hstack "$PID"
[ ! -e /bin/hstack-static ] || record static.deadlock hstack-static "$PID"

for recording in *.hstack; do
    record "${recording%.*}.report" hstack -f report "$recording"
    record "${recording%.*}.folded" hstack -f folded "$recording"
done
dmesg >kernel.log
