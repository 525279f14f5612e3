# The list of events. perf would mount tracefs, so both run in a mount namespace of their own.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

if ((EUID != 0)); then
    echo "--list-events: skipped, as a mount namespace needs root"
    exit
fi

apart() {
    figure wall_ms "$(unshare --mount stall -n -r 11 -- "$@" 2>>messages.log)"
}

row "--list-events (ms)" "$(apart hstack --list-events)" "$(apart perf list)" "perf list" 1
