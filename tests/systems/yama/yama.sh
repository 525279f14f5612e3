# An ordinary user under Yama, on a machine whose only other files are busybox and two static programs.
# shellcheck shell=dash disable=SC2086 # $AS_USER is several words

echo 1 >/proc/sys/kernel/yama/ptrace_scope

start $AS_USER deadlock
record refused $AS_USER hstack "$PID"
record root.deadlock hstack "$PID"
record parent.deadlock adopt deadlock hstack

for level in 2 3; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    record "$level.single" adopt split hstack
    record "$level.report" $AS_USER hstack -i 5ms -- sh -c 'split & sleep 0.5; kill $!'
done
