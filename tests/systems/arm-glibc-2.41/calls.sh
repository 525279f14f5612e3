# Looks at the calls that need a repair, and at two that cannot have one, as root and with ptrace alone.
# shellcheck shell=dash

set -- epoll_wait recv-timeout connect sigtimedwait semtimedop io_uring-wait read-urandom getrandom writev copy_file_range
record table call_effects_test
record root calls long_calls 600 2 "$@"
export AS_OWNER="$AS_USER" HSTACK="$AS_USER hstack"
echo 3 >/proc/sys/kernel/perf_event_paranoid
record ptrace calls long_calls 600 2 "$@"
