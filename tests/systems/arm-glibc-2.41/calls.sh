# Looks at each kind of long system call, as root and with ptrace alone.
# shellcheck shell=dash

record table call_effects_test
record root calls long_calls 600 2
export AS_OWNER="$AS_USER" HSTACK="$AS_USER hstack"
echo 3 >/proc/sys/kernel/perf_event_paranoid
record ptrace calls long_calls 600 2
