#!/usr/bin/env bats
# Other ways to build a Go program. Each compiles the standard library anew, which takes too long for every change.

load ../cli/helpers
load ../cli/go_helpers

@test "a position-independent program, built with -trimpath" {
    start "$(parked -buildmode=pie -trimpath -ldflags=-s)"
    run -0 hstack -f report "$PID"
    shows '^ +1 +main\.acceptor '
    agrees_with_go "$PID"
}

@test "a 32-bit program" {
    start "$(GOARCH=386 parked)"
    agrees_with_go "$PID"
}

@test "a program with C code, which the system's linker has linked" {
    start "$(CGO_ENABLED=1 CC=gcc parked -ldflags='-s -linkmode=external')"
    agrees_with_go "$PID"
}

@test "a program whose file has been deleted, read by an ordinary user" {
    cp "$(parked)" deleted
    start_as user ./deleted
    rm deleted
    agrees_with_go "$PID" "${AS_PROFILER[@]}"
}
