# An ordinary user under Yama, on a machine whose only other files are busybox and three static programs.
# shellcheck shell=dash disable=SC2086 # $AS_USER is several words

limit 1 3

start $AS_USER deadlock
record refused $AS_USER hstack "$PID"
record root.deadlock hstack "$PID"
record parent.deadlock adopt deadlock hstack

for level in 2 3; do
    limit 1 $level
    record "$level.single" adopt split hstack
    record "$level.report" $AS_USER hstack -i 5ms -- sh -c 'split & sleep 0.5; kill $!; wait'
done

# Under Yama the ptrace helpers are threads. Error 1 is EPERM.
record old-container.single adopt split forbid clone3,process_vm_readv,openat2,statx,perf_event_open 1 hstack
