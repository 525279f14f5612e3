# What tests/programs/pthread_waits.c must show, whichever C library it has.
# shellcheck disable=SC2154 # bats sets $output

all_waiting() {
    [[ $(cat "/proc/$PID/task/"*/syscall | cut -d ' ' -f 2-4) == "${before-}" ]] && all_asleep "$PID" && return
    before=$(cat "/proc/$PID/task/"*/syscall | cut -d ' ' -f 2-4)
    return 1
}

# check_pthread_waits glibc|musl: checks $output.
check_pthread_waits() {
    local name main='held by [0-9]+( "main")?\)'
    lacks incomplete
    for name in joined joiner plain checked robust reader writer after_readers listener semaphore barrier; do
        shows "^#[0-9]+ .* $name \(\) at .*pthread_waits\.c:[0-9]+"
    done
    shows "waiting for mutex checked_lock, $main"
    shows "waiting for mutex robust_lock, $main"
    shows 'waiting for rwlock being_read\)'
    shows 'waiting at barrier'
    shows 'waiting on (semaphore|futex) tokens'
    (($(grep -c 'waiting on condition variable' <<<"$output") == 2)) || fail "$output"
    shows 'waiting to join thread [0-9]+ "joined"'
    shows '"joined" in joined at .* waits for mutex joiner_lock, held by [0-9]+ "joiner"'
    [[ $1 == glibc ]] || return 0
    shows "waiting for mutex plain_lock, $main"
    shows "waiting for rwlock written, $main" "$(stack_of reader)"
    shows "waiting for rwlock written, $main" "$(stack_of writer)"
    (($(grep -c 'deadlock of 2 threads' <<<"$output") == 2)) || fail "$output"
    lacks 'newer than'
}

# check_libc glibc|musl COMMAND...
check_libc() {
    start "${@:2}"
    eventually all_waiting
    run -0 hstack "$PID"
    check_pthread_waits "$1"
}
