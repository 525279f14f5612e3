#!/bin/busybox sh
# The first process of the emulated machine: runs /script in /results, and sends that folder to the console.
# shellcheck shell=dash disable=SC1091,SC2034 # the script reads $PID and $AS_USER

/bin/busybox --install -s /bin
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mkdir /dev/pts && mount -t devpts none /dev/pts
ip link set lo up
cd /results || exit

# A prefix that execs a command as an ordinary user.
AS_USER='nsenter -S 65534 -G 65534'

# await WORD: waits for the latest target to print it.
await() {
    until grep -qs "^$1" /target.out; do
        usleep 10000
    done
}

# start COMMAND...: waits for it to print "ready", and sets $PID.
start() {
    rm -f /target.out
    "$@" >/target.out &
    PID=$!
    await ready
}

# record NAME COMMAND...: keeps all that it prints.
record() {
    local name="$1"
    shift
    "$@" >"$name" 2>&1 || echo "exit status $?" >>"$name"
}

# adopt PROGRAM COMMAND...: an ordinary user starts the program, and its parent then becomes COMMAND PID.
adopt() {
    local status=0
    # shellcheck disable=SC2016,SC2086 # the inner shell expands these, and $AS_USER is several words
    $AS_USER sh -c 'rm -f /tmp/adopted; "$0" >/tmp/adopted & echo $! >/tmp/adopted.pid
        until grep -qs ^ready /tmp/adopted; do usleep 10000; done; settled $!; exec "$@" $!' "$@" || status=$?
    kill "$(cat /tmp/adopted.pid)"
    return $status
}

# limit PTRACE_SCOPE PERF_EVENT_PARANOID
limit() {
    echo "$1" >/proc/sys/kernel/yama/ptrace_scope
    echo "$2" >/proc/sys/kernel/perf_event_paranoid
}

# Calls the script's `attach NAME [PREFIX]`, or its `as_parent NAME` where Yama leaves a user no more than that.
with_each_set_of_rights() {
    limit 1 3 && attach root
    limit 0 2 && attach paranoid-2 "$AS_USER"
    limit 0 3 && attach paranoid-3 "$AS_USER"
    limit 1 2 && as_parent yama-paranoid-2
    limit 1 3 && as_parent yama-paranoid-3
}

(. /script)
tar -cz . | base64 | sed 's/^/result: /'
poweroff -f
