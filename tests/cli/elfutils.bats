#!/usr/bin/env bats
# Runs hstack with conda-forge's elfutils, as src/dwarf/libdw_internals.c relies on how libdw works.
# tests/run gives it the sanitized build.

load helpers

# Sets $NEWER to a command prefix under which a program loads that libdw and libelf.
use_newer_elfutils() {
    command -v micromamba >/dev/null || skip "needs micromamba, to install a newer elfutils"
    local prefix=$SUITE/elfutils
    [[ -e $prefix/lib/libdw.so.1 ]] ||
        micromamba create -q -y -p "$prefix" --override-channels -c conda-forge elfutils ||
        skip "micromamba cannot install elfutils from conda-forge"
    NEWER=(env "LD_LIBRARY_PATH=$prefix/lib")

    run -0 "${ORDINARY_USER[@]}" "${NEWER[@]}" ldd "$SUITE/bin/hstack"
    shows "libdw.so.1 => $prefix/"
    shows "libelf.so.1 => $prefix/"
    echo "# $(basename "$(realpath "$prefix/lib/libdw.so.1")")" >&3
}

@test "every case passes with a newer elfutils" {
    use_newer_elfutils
    "$ROOT/tests/cases/run.py" --tool "${NEWER[*]} hstack {}"
}

@test "unwind rules are right, and damaged files are survived, with a newer elfutils" {
    use_newer_elfutils
    cd "$ROOT"
    for name in rule single_step damaged_unwind damaged_image; do
        "${NEWER[@]}" "$BUILD/unit/${name}_test"
    done
}
