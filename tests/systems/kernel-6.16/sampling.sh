# Samples a program whose shares are known, with each set of rights.
# shellcheck shell=dash disable=SC2086 # $AS_USER is several words

# sample NAME [PREFIX]: attaches to the program, and then runs it as a command.
sample() {
    start $2 split
    record "$1.single" $2 hstack "$PID"
    record "$1.twenty" $2 hstack -n 20 -f folded "$PID"
    record "$1.attached" $2 hstack -d 4 -F 250 -f folded "$PID"
    kill "$PID"
    record "$1.messages" $2 hstack -F 250 -o "$1.command.folded" -- sh -c 'split & sleep 4; kill $!'
}

uname -r >release
record table call_effects_test
echo 0 >/proc/sys/kernel/yama/ptrace_scope
echo 2 >/proc/sys/kernel/perf_event_paranoid
sample root
sample user "$AS_USER"
echo 3 >/proc/sys/kernel/perf_event_paranoid
sample ptrace "$AS_USER"
echo 1 >/proc/sys/kernel/yama/ptrace_scope
sample yama "$AS_USER"
dmesg >kernel.log
