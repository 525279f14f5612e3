#!/usr/bin/env bats
# The static build, in a root that holds only itself and /proc, and with an empty environment.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

# bats takes a skip in setup_file for a failure, so each test skips itself.
setup() {
    enter_own_folder
    skip_if_sanitized
    needs_root
}

setup_file() {
    [[ $BUILD != */sanitized && $EUID == 0 ]] || return 0
    make -s -C "$ROOT" BUILD="$(realpath --relative-to "$ROOT" "$BUILD")" static
    export EMPTY=$SUITE/empty
    mkdir -p "$EMPTY/proc"
    cp "$BUILD/hstack-static" "$EMPTY/hstack"
    # A program, so that tmux can start it. It takes an option for chroot in AS_USER, and one VARIABLE.
    cat >"$SUITE/bin/alone" <<END
#!/bin/sh
exec unshare --mount sh -c 'mount --rbind /proc $EMPTY/proc &&
    exec env -i \$VARIABLE $(command -v chroot) \$AS_USER $EMPTY /hstack "\$@"' sh "\$@"
END
    chmod +x "$SUITE/bin/alone"
}

@test "it is one file of under 12 MB, and the licence of each library is listed" {
    (($(stat -c %s "$BUILD/hstack-static") < 12000000))
    lacks 'INTERP|DYNAMIC' "$(readelf --program-headers "$BUILD/hstack-static")"
    output=$(<"$BUILD/hstack-static.licenses")
    for package in libc6 libdw libunwind libiberty libcapstone libpfm4 libunistring libzstd zlib1g; do
        shows "^    $package-dev [0-9]"
        shows "^=+ $package-dev =+$"
    done
    shows 'GNU LESSER GENERAL PUBLIC LICENSE'
}

@test "it gives the stacks, values and deadlock that the ordinary build gives" {
    start "$(program deadlock -O2 -g -fno-omit-frame-pointer)"
    eventually all_asleep "$PID"
    run -0 alone "$PID"
    shows 'deadlock of 2 threads'
    lacks incomplete
    [[ $output == "$(hstack "$PID")" ]]
}

@test "it samples, and shows source and instructions" {
    start "$(program deadlock)"
    run -0 alone -n 5 -i 2ms --annotate listener "$PID"
    shows 'pthread_cond_wait\(&news'
    shows '\b(call|bl)q? '
}

@test "--top draws wide letters in line, with no terminfo or locale" {
    cp "$(program deadlock)" 漢字
    start ./漢字
    target=$PID
    terminal() { tmux -u -S "$PWD/socket" "$@"; }
    screen_shows() { output=$(terminal capture-pane -p) && grep -qE -- "$1" <<<"$output"; }
    spawn tmux -u -S "$PWD/socket" -f /dev/null -D
    eventually test -S socket
    terminal new-session -d -x 100 -y 30 "alone --top $target; echo status \$?; read -r _"
    eventually screen_shows '^ +[0-9]+ +left +S '
    # Two such letters take the columns of four.
    gap=$(sed -nE 's/^ +[0-9]+ +left( +)S .*/\1/p' <<<"$output")
    shows "$target +漢字${gap}S "
    terminal send-keys q
    eventually screen_shows '^status 0'
}

@test "it knows the CPU's own event names" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    start "$(program deadlock)"
    VARIABLE=LIBPFM_FORCE_PMU=skl run -0 alone --threads -d 10ms -e skl::INST_RETIRED:ANY_P "$PID"
    VARIABLE=LIBPFM_FORCE_PMU=skl run ! alone --threads -d 10ms -e skl::INST_RETIRED:NO_SUCH_MASK "$PID"
    shows 'unknown event'
}

@test "it names a user by number, or from /etc/passwd whatever NSS is told to load" {
    start "$(program deadlock)"
    AS_USER=--userspec=+65534:+65534 run -1 alone "$PID"
    shows 'it belongs to user 0\.'
    mkdir "$EMPTY/etc"
    echo 'passwd: ldap systemd' >"$EMPTY/etc/nsswitch.conf"
    printf '+::::::\nkeeper:x:0:0::/:/bin/sh\n' >"$EMPTY/etc/passwd"
    AS_USER=--userspec=+65534:+65534 run -1 alone "$PID"
    rm -r "${EMPTY:?}/etc"
    shows 'it belongs to keeper\.'
}

@test "it reads compressed debug sections, and a source in UTF-16" {
    cp "$ROOT/tests/programs/deadlock.c" .
    gcc -D_GNU_SOURCE -O2 -g -pthread deadlock.c -o deadlock
    objcopy --compress-debug-sections=zstd deadlock || skip "this objcopy has no zstd"
    iconv -t UTF-16 "$ROOT/tests/programs/deadlock.c" >deadlock.c
    start ./deadlock
    run -0 alone -n 2 --annotate left "$PID"
    shows 'pthread_mutex_lock\(&ledger_lock\); /\* @LEFT'
}

@test "it reads packed core files, with C++ and Rust names" {
    g++ -O2 -x c++ - -o crash <<<'extern "C" __attribute__((noipa)) void _RNvC4shop4boom() { __builtin_trap(); }
        namespace shop { __attribute__((noipa)) int pay(int) { _RNvC4shop4boom(); return 0; } }
        int main() { return shop::pay(0) + 1; }'
    gdb -q -nx -batch -ex run -ex 'gcore core' ./crash >/dev/null
    cp crash "$EMPTY/"
    for packer in zstd gzip 'xz -0' lz4; do
        $packer -c core >"$EMPTY/packed"
        VARIABLE=TMPDIR=/ run -0 alone --exe /crash -f folded /packed
        shows 'main;shop::pay;shop::boom'
    done
}

@test "it refuses --debuginfod, and gives the way out" {
    start "$(program deadlock)"
    run -2 alone --debuginfod "$PID"
    shows 'static build has no --debuginfod.*--debug-dir'
}
