#!/usr/bin/env bats
# What is installed or packaged does the main job outside the checkout.

load helpers

# does_main_job PREFIX
does_main_job() {
    start "$(program split)"
    run -0 "$1/bin/hstack" -n 30 -i 2ms -f report "$PID"
    shows "heavy +split\.c:$(line_of split HEAVY) +(while \(n--\) )?x = x \* x \+ 1"
    "$1/bin/hstack" -q -n 2 "$PID" | "$1/bin/hstack-fold" | grep -q 'idle_worker.* 6$'
    run -0 --separate-stderr env MANWIDTH=100 man --warnings -M "$1/share/man" hstack
    shows 'EXIT STATUS'
    [[ -z $stderr ]]
    [[ -f $1/share/bash-completion/completions/hstack && -n $(find "$1/share/zsh" -name _hstack) ]]
}

in_checkout() {
    make -s -C "$ROOT" BUILD="$(realpath --relative-to "$ROOT" "$BUILD")" "$@"
}

@test "make install honours PREFIX and DESTDIR, and make uninstall takes it all away" {
    skip_if_sanitized
    in_checkout install DESTDIR="$PWD/my stage" PREFIX=/opt/tools
    does_main_job "$PWD/my stage/opt/tools"
    in_checkout uninstall DESTDIR="$PWD/my stage" PREFIX=/opt/tools
    [[ -z $(find "my stage" -type f) ]]
}

@test "the archive builds with clang, without a warning, and installs" {
    skip_if_sanitized
    in_checkout dist
    tar -xf "$BUILD"/hstack-*.tar.gz
    env -u BUILD make -s -j "$(nproc)" -C hstack-* CC=clang CFLAGS=-O0 WERROR=1 install PREFIX="$PWD/usr"
    does_main_job "$PWD/usr"
}

@test "the Debian package holds the program and names what it needs" {
    skip_if_sanitized
    in_checkout deb
    run -0 dpkg-deb --field "$BUILD"/hstack_*.deb Depends
    shows 'libdw1.*libunwind8'
    dpkg-deb --extract "$BUILD"/hstack_*.deb unpacked
    does_main_job "$PWD/unpacked/usr"
}

completions_of() {
    bash -c 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _hstack hstack "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"' "$ROOT/scripts/completion/hstack.bash" hstack "$@"
}

@test "bash completes options, their values and process ids" {
    [[ $(completions_of --thr) == --threads && $(completions_of -f s) == 'stacks svg speedscope' ]]
    shows "\b$$\b" "$(completions_of "$$")"
}

@test "zsh completes options and their values" {
    printf '%s\n' "fpath=($ROOT/scripts/completion \$fpath)" 'autoload -U compinit; compinit -u -D' "PS1='ready> '" >.zshrc
    terminal=(tmux -S "$PWD/socket" -f /dev/null)
    "${terminal[@]}" new-session -d "ZDOTDIR=$PWD timeout 60 zsh -d -i" 3>&-
    screen_shows() { "${terminal[@]}" capture-pane -p | grep -q -- "$1"; }
    eventually screen_shows 'ready>'
    "${terminal[@]}" send-keys 'hstack --thr' Tab '-f spe' Tab
    eventually screen_shows 'hstack --threads -f speedscope'
    "${terminal[@]}" kill-server
}

@test "a missing optional library costs only its feature, and the message names its package" {
    needs_root
    start "$(program deadlock)"
    hidden=$(/sbin/ldconfig -p | awk '/lib(capstone|pfm|debuginfod)\.so\./ { print "mount --bind /dev/null", $NF ";" }')
    without() { unshare --mount sh -c "$hidden"' exec "$@"' sh "$@"; }
    run -0 without hstack -n 2 --annotate left "$PID"
    shows '\b(call|bl)q? '
    run ! without hstack --threads -e INST_RETIRED "$PID"
    shows 'Install the package libpfm4'

    start "$(program framed_sleepers -O2 -fno-omit-frame-pointer)"
    eventually all_asleep "$PID"
    whole=$(hstack -f folded "$PID")
    run -0 --separate-stderr without hstack -f folded "$PID"
    [[ $output == "$whole" ]]
    run -0 without hstack --debuginfod "$PID"
    shows 'Install the package libdebuginfod1'
}

# shellcheck disable=SC2016 # the mocks expand these
@test "dnf and apk are asked for the build's packages that are missing" {
    skip_if_sanitized
    mkdir bin
    for tool in dirname env sed sort; do
        ln -s "$(command -v "$tool")" bin/
    done
    mock() { printf '#!/bin/sh\n%s\n' "$2" | install /dev/stdin "bin/$1"; }
    mock id 'echo 0'
    run -1 env PATH="$PWD/bin" "$ROOT/scripts/install-packages" build
    shows 'Install the equivalents of those in scripts/packages.txt'
    mock apk 'case $* in "info -e "*) test "$3" = gcc ;; *) echo apk "$@" ;; esac'
    run -0 env PATH="$PWD/bin" "$ROOT/scripts/install-packages" build
    shows '^apk add .* elfutils-dev '
    lacks ' gcc '
    mock rpm 'test "$3" = gcc'
    mock dnf 'echo dnf "$@"'
    run -0 env PATH="$PWD/bin" "$ROOT/scripts/install-packages" build
    shows '^dnf install .* elfutils-devel '
    lacks ' gcc '
}

@test "the README's first command shows a hot line" {
    skip_if_sanitized
    run -0 env -u BUILD "$ROOT/scripts/demo"
    shows 'lower_case +word_count\.c:[0-9]+ +for \(size_t at = 0; at < strlen\(text\)'
}
