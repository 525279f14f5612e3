# What the tests of core files, perf.data and --sample-on share.

NOBODY=65534

# weight REGEX [FILE]: the sum of the folded stacks that match.
weight() {
    awk -v wanted="$1" '{ amount = $NF; sub(/ [0-9]+$/, "") } $0 ~ wanted { sum += amount }
        END { printf "%.0f\n", sum }' "${2--}"
}

equals() {
    [[ -n $1 && $1 == "$2" ]] || fail "got: $1" "wanted: $2"
}

needs_namespaces() {
    unshare --pid --fork --mount-proc true 2>/dev/null || skip "cannot make a PID namespace"
}

# build_with_secret_source NAME [FLAG...]: builds ./NAME, whose source only root may read.
build_with_secret_source() {
    mkdir -m 700 private
    cp "$ROOT/tests/programs/$1.c" private
    gcc -O2 -g -D_GNU_SOURCE -pthread "$PWD/private/$1.c" "${@:2}" -o "$1"
}

give_away() {
    chown "$NOBODY:$NOBODY" "$@"
}

needs_kernel_cores() {
    [[ $(</proc/sys/kernel/core_pattern) == core ]] || skip "core_pattern is not the plain file core"
    (ulimit -c unlimited) 2>/dev/null || skip "cores are limited"
}

# dump COMMAND...: runs it to its death, which leaves ./core.
dump() {
    needs_kernel_cores
    rm -f core*
    bash -c 'ulimit -c "${CORE_KB:-unlimited}"; "$@"; true' bash "$@" 2>/dev/null
    [[ -f core ]] || mv core.* core
}
