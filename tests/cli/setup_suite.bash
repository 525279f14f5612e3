# One folder for the whole suite that an ordinary user can read too, wherever the checkout is.

setup_suite() {
    SUITE=$(mktemp -d)
    chmod 755 "$SUITE"
    ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
    BUILD=$(realpath "${BUILD:-$ROOT/build}")
    mkdir "$SUITE/bin"
    cp "$BUILD/hstack" "$SUITE/bin/"
    export SUITE ROOT BUILD PATH="$SUITE/bin:$PATH"
    # LeakSanitizer's own failure status would pass for hstack's.
    export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
    # This only ends a test that hangs. The slowest takes over a minute.
    export BATS_TEST_TIMEOUT=300
    unset DEBUGINFOD_URLS
}

teardown_suite() {
    rm -rf "$SUITE"
}
