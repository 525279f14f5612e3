#!/usr/bin/env bats
# Targets of unusual size: what hstack needs for them grows no faster than they do.

load helpers

@test "one snapshot of a million frames, with their values, takes under 200 MB" {
    skip_if_sanitized
    start "$(program million_frames)"
    eventually all_asleep "$PID"
    /usr/bin/python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)' hstack -o all.stacks "$PID" >bytes
    within "$(<bytes)" 0 200000000
    [[ $(grep -c ' in descend ' all.stacks) == 1000000 ]]
    grep -qE 'descend \(depth=(depth@entry=)?500000\)' all.stacks
    rm all.stacks
}

@test "libraries without build ids do not make each tick read the maps" {
    local rights
    skip_if_sanitized
    # shellcheck disable=SC2046 # a word for each file
    tee $(seq -f %g.so 0 99) <"$(program many_libraries -g -DLIBRARY -shared -fPIC -Wl,--build-id=none)" >/dev/null
    for rights in "${ALL_RIGHTS[0]}" ptrace; do
        start_as "$rights" "$(program many_libraries)" 99
        run -0 strace -o calls -e trace=open,openat "${AS_PROFILER[@]}" hstack -q -f folded -n 50 "$PID"
        shows 'main;work;'
        within "$(grep -c '/maps"' calls)" 8 7
        kill "$PID"
    done
}
