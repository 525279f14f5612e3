# The checks of every system: the main job, a deadlock and harm, with each set of rights.
# shellcheck shell=dash disable=SC2086 # the prefixes and $kinds are several words

kinds='epoll_wait recv-timeout connect sigtimedwait writev'
# On Arm, glibc 2.41 keeps no copy of a cancellable call's first argument, which a restart needs.
[ "$(uname -m)" = x86_64 ] || kinds="$kinds semtimedop io_uring-wait read-urandom"

# The kernel patches its scheduler when the first perf event opens and the last one closes. qemu 7.2 may go on running
# the patch's int3 on the other CPU, which crashes the guest. So one event stays open throughout, and the other CPU is
# offline while it opens.
echo 0 >/sys/devices/system/cpu/cpu1/online
start hstack -q -o /tmp/idle.folded --sample-on page-faults -- sh -c 'echo ready; exec sleep 9999'
echo 1 >/sys/devices/system/cpu/cpu1/online

# attach NAME [PREFIX]
attach() {
    start $2 split
    record "$1.report" $2 hstack -n 400 -i 5ms -f report "$PID"
    kill "$PID"
    start $2 deadlock
    record "$1.deadlock" $2 hstack "$PID"
    kill "$PID"
    AS_OWNER="$2" HSTACK="$2 hstack" record "$1.harm" calls long_calls 300 1 $kinds
}

# as_parent NAME
as_parent() {
    record "$1.deadlock" adopt deadlock hstack
    record "$1.report" $AS_USER hstack -i 5ms -- sh -c 'split & sleep 3; kill $!; wait'
    for kind in $kinds; do
        $AS_USER hstack -q -F 999 -o /tmp/harm.folded -- long_calls "$kind" 0 300 || echo "exit status $?"
    done >"$1.harm" 2>&1
}

# On a busy host, the boot itself can log a stall.
dmesg -c >/dev/null
uname -r >release
[ ! -e /bin/call_effects_test ] || record table call_effects_test

with_each_set_of_rights

start $AS_USER deadlock
record refused $AS_USER hstack "$PID"
[ ! -e /bin/hstack-static ] || record static.deadlock hstack-static "$PID"

dmesg >kernel.log
