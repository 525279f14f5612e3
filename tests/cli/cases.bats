#!/usr/bin/env bats
# Programs whose right stacks are known. Each file of cases/ says what it proves, and how it is built.

load helpers

passes() {
    "$ROOT/tests/cases/run.py" "$ROOT/tests/cases/$1"
}

@test "every case has its test" {
    for source in "$ROOT"/tests/cases/*.{c,cpp,go,rs}; do
        grep -q "passes ${source##*/}$" "$BATS_TEST_FILENAME" || fail "no test runs $source"
    done
}

@test "a case with a wrong line fails" {
    sed 's/main@MAIN/main@FATAL/' "$ROOT/tests/cases/noreturn_cold.c" >wrong.c
    run -1 "$ROOT/tests/cases/run.py" --only gcc wrong.c
    shows 'FAIL wrong/gcc: no stack is'
}

@test "a case fails if only its first snapshot is wrong" {
    local tool="sh -c 'mkdir used 2>/dev/null || exec hstack {}'"
    run -1 "$ROOT/tests/cases/run.py" --only gcc --tool "$tool" "$ROOT/tests/cases/noreturn_cold.c"
    shows 'FAIL noreturn_cold/gcc: no stack is'
}

@test "inlined calls and lines are right from every compiler, linker and form of DWARF" {
    passes inline_lines.c
}

@test "debug files are found wherever they are, and used only if they match" {
    passes debug_files.c
}

@test "C++ names are qualified and have no spaces" {
    passes cxx_names.cpp
}

@test "Rust names are demangled in both manglings" {
    passes rust_inline.rs
}

@test "Fortran and Ada have the names of their source" {
    passes other_languages.cpp
}

@test "Go has names, lines and inlined calls, stripped too" {
    passes go_spin.go
}

@test "a Go stack goes on through cgo, callbacks, the system stack and signals" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    passes go_switches.go
}

@test "frame-pointer builds asleep in cold parts, handlers and realigned frames reach their callers" {
    passes framed_parts.cpp
}

@test "C++ locks name their owners, and cycles of any length are deadlocks" {
    passes cxx_locks.cpp
}

@test "an interpreter's frames, whose return addresses follow no call, lead on" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    passes interpreter.c
}

@test "a musl program unwinds, and shows no stale frames" {
    passes musl_thread.c
}

@test "stripped code never takes a neighbour's name" {
    passes stripped.c
}

@test "symbols without a size, aliases and hostile names are handled" {
    passes assembly.c
}

@test "a PLT stub is named and leads to its caller" {
    passes plt_stub.c
}

@test "a call that never returns, in a cold part, keeps its name and line" {
    passes noreturn_cold.c
}

@test "generated code is named from its perf map, in a container too" {
    passes jit_map.c
}

@test "names come from the code that is mapped, not from the file at its path" {
    passes swapped_lib.c
}

@test "a library is read from inside an archive" {
    passes archive_member.c
}

@test "code that was moved to a nameless mapping keeps its file" {
    passes moved_text.c
}

@test "odd thread names and paths do not break the output" {
    passes odd_names.c
}

@test "arguments are read in running and in sleeping threads" {
    passes arguments.c
}

@test "every kind of value reads as in gdb" {
    passes value_kinds.cpp
}

@test "values that the optimizer moved are found, or said to be lost" {
    passes moved_values.c
}

@test "a value is found through any number of callers, and through conversions" {
    passes passed_down.c
}

@test "a slot that the prologue has not filled is no value" {
    passes unset_frame.c
}

@test "tail calls appear where only one chain is possible" {
    passes tail_calls.c
}

@test "a stack leads out of the vdso" {
    passes vdso_spin.c
}

@test "signal stacks lead on, and coroutines end" {
    passes other_stack.c
}

@test "realigned, varying and huge frames unwind" {
    passes odd_frames.c
}

@test "thousands of frames are all shown" {
    passes deep.c
}

@test "a smashed or circular stack ends with a note" {
    passes smashed.c
}

@test "a process whose main thread has exited is read" {
    passes leader_exit.c
}

@test "threads that come and go hide no other" {
    passes churn.c
}

@test "sleepers are read without a failed call" {
    passes idle_waiters.c
}

@test "signals all arrive, once and in order" {
    passes signal_count.c
}

@test "a process that has a tracer is read" {
    passes traced.c
}

@test "a thread that cannot stop holds nothing up" {
    passes vfork_stuck.c
}
