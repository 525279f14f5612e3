# Looks at the calls that need a repair, and at a long write, as root and with ptrace alone.
# shellcheck shell=dash

set -- epoll_wait recv-timeout connect sigtimedwait semtimedop io_uring-wait read-urandom writev
record table call_effects_test
# An emulated program starts so slowly that ptrace alone may meet the first of these calls, which never sleep.
record root calls long_calls 600 2 "$@" getrandom copy_file_range
export AS_OWNER="$AS_USER" HSTACK="$AS_USER hstack"
echo 3 >/proc/sys/kernel/perf_event_paranoid
record ptrace calls long_calls 600 2 "$@"
