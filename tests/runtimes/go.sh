#!/usr/bin/env bash
# Runs the tests of Go with each version from conda-forge and the newest of Debian's unstable, and then on Arm.

status=0

# check GOROOT FILE...
check() {
    echo "# $("$1/bin/go" version)"
    PATH=$1/bin:$PATH GOROOT=$1 bats --tap --timing --print-output-on-failure \
        --setup-suite-file "$ROOT/tests/cli/setup_suite.bash" "${@:2}" || status=1
}

files=("$ROOT/tests/cli/go.bats" "$ROOT/tests/runtimes/go-builds.bats")
for minor in {16..26}; do
    [[ -e go1.$minor/go ]] || micromamba create -q -y -p "$WORK/go1.$minor" -c conda-forge "go-nocgo=1.$minor"
    check "$WORK/go1.$minor/go" "${files[@]}"
done
[[ -e go1.27 ]] || "$ROOT/tests/systems/fetch" go1.27 amd64 sid golang-1.27-go golang-1.27-src
check "$WORK/go1.27/usr/lib/go-1.27" "${files[@]}"

make -s -C "$ROOT" BUILD="$BUILD" static-aarch64
for minor in 19 26; do
    check "$WORK/go1.$minor/go" "$ROOT/tests/runtimes/go-arm.bats"
done
exit "$status"
