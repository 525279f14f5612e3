#!/usr/bin/env bats
# scripts/check-layers, on a small tree that passes until a test plants one fault in it.

load helpers

# write PATH LINE...: a file of the tree, with a heading.
write() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' '/* Does one job. */' "${@:2}" >"$1"
}

check() {
    "$ROOT/scripts/check-layers" --root . "$@"
}

# view/top.c calls base/middle.c, which calls base/low.c.
make_tree() {
    skip_if_sanitized
    write include/hstack/base/base.h 'struct point {' '    int x;' '};' 'void low(void);' 'void middle(void);' \
        'void side(void);' 'extern int counter;'
    write src/base/low.c '#include "hstack/base/base.h"' 'void low(void)' '{' '}'
    write src/base/middle.c '#include "hstack/base/base.h"' 'int counter = 1;' 'void middle(void)' '{' '    low();' '}'
    write include/hstack/view/top.h 'void top(void);'
    write src/view/top.c '#include "hstack/base/base.h"' 'void top(void)' '{' '    middle();' '}'
    check
}

# low_does STATEMENT
low_does() {
    write src/base/low.c '#include "hstack/base/base.h"' 'void low(void)' '{' "    $1" '}'
}

@test "a layer may not include a higher one, by either kind of path" {
    make_tree
    write src/base/up.c '#include "hstack/view/top.h"' '#include "../view/private.h"'
    run -1 check
    shows '^src/base/up.c: base may not include hstack/view/top.h$'
    shows '^src/base/up.c: base may not include \.\./view/private.h$'
}

@test "elf/ may not include dwarf/, and a new folder must be given a layer" {
    make_tree
    write src/elf/image.c '#include "hstack/dwarf/units.h"'
    write src/extra/new.c
    run -1 check
    shows 'elf may not include hstack/dwarf/units.h'
    shows 'extra is not in the table of layers'
}

@test "a cycle is found through a call, a function pointer or a variable" {
    make_tree
    for statement in 'middle();' 'atexit(middle);' 'counter++;'; do
        low_does "$statement"
        run -1 check
        shows 'is in a cycle: .*(middle|counter) of src/base/middle.c'
        shows 'is in a cycle: .*low of src/base/low.c'
    done
}

@test "a cycle is found through a third file, and through a header's macro" {
    make_tree
    echo '#define SIDE() side()' >>include/hstack/base/base.h
    write src/base/side.c '#include "hstack/base/base.h"' 'void side(void)' '{' '    middle();' '}'
    check
    low_does 'SIDE();'
    run -1 check
    shows 'is in a cycle: .*side of src/base/side.c'
}

@test "a comment, a string, a member or a local variable makes no cycle" {
    make_tree
    low_does 'int top = puts("middle()"); /* middle() */ row->middle = top;'
    check
}

@test "a tag may be defined only once" {
    make_tree
    write src/view/other.c 'struct point *origin;'
    check
    write src/view/other.c 'enum point { NORTH };'
    run -1 check
    shows '^src/view/other.c: the tag point is also defined in include/hstack/base/base.h$'
}

@test "a C file or a script that opens with no comment fails" {
    make_tree
    mkdir scripts
    echo '#include <stdio.h> /* for this and that */' >src/base/bare.c
    printf '%s\n' '#!/bin/sh' 'exit 0' >scripts/bare
    printf '%s\n' '#!/bin/sh' '# Does one job.' >scripts/good
    run -1 check
    shows '^src/base/bare.c: does not open with a comment'
    shows '^scripts/bare: does not open with a comment'
    lacks good
}

@test "given a folder, it reports only the faults of that folder and its headers" {
    make_tree
    echo 'void bare(void);' >include/hstack/view/bare.h
    check src/base
    check --check cycles src/view
    run -1 check src/view
    shows '^include/hstack/view/bare.h: '
    run -2 check src/veiw
}
