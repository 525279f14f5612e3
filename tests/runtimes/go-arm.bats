#!/usr/bin/env bats
# Goroutines on an emulated Arm machine. It needs `make static-aarch64`.

load ../cli/helpers
load ../cli/go_helpers

export BATS_TEST_TIMEOUT=900

@test "goroutines on aarch64 agree with Go's own dump, and those that keep waking are whole" {
    local arm=${DOWNLOADS:-$ROOT/downloads}/arm
    mkdir -p tree/bin
    cp "$BUILD/aarch64/hstack-static" tree/bin/hstack
    cp "$(GOARCH=arm64 parked -ldflags='-s -w')" "$(find "$arm" -type f -name busybox -path '*/bin/*')" tree/bin/
    cat >script <<'END'
parked >/target.out 2>dump &
await ready
hstack --tasks -f json $! >tasks.json
kill -QUIT $!
wait
start parked churn
for _ in 1 2 3 4 5 6 7 8 9 10; do hstack --tasks -f json $PID; done >churn.json
rm socket*
END
    "$ROOT/tests/systems/boot" aarch64 "$arm/kernel" tree script results -M virt -cpu cortex-a57 -smp 2
    run -0 "$ROOT/tests/runtimes/go_stacks.py" results/dump results/tasks.json
    shows '^2009 goroutines agree'
    run -0 jq -r '.tasks[] | select(.frames != []) | "\(.incomplete) \(.frames[-1].function)"' results/churn.json
    [[ $(sort -u <<<"$output") == 'null runtime.goexit' ]] || fail "$output"
}
