#!/usr/bin/env bats
# The static build under Yama, on this distribution's kernel. Start this with `make test-yama`.

load ../results

# The guest's clock counts its instructions, so the host's speed and load change no result.
setup_file() {
    "$BATS_TEST_DIRNAME/../boot" x86_64 "$KERNEL" "$TREE" "$BATS_TEST_DIRNAME/yama.sh" "$BATS_FILE_TMPDIR" \
        -icount shift=1,sleep=off
}

@test "main job: under Yama, a user reads a running child, with perf events and without" {
    has_whole_stacks 2.single
    has_whole_stacks 3.single
}

@test "main job: under Yama, a user's command gets its hot line, with perf events and without" {
    has_hot_line 2.report
    has_hot_line 3.report
    lacks 'could not be read' "$(cat ./*.report)"
}

@test "main job: under Yama and an older container's seccomp profile, a running child is read" {
    has_whole_stacks old-container.single
}

@test "deadlock: under Yama, root finds it, and so does the parent" {
    has_deadlock root.deadlock
    has_deadlock parent.deadlock
}

@test "under Yama, attaching names the setting" {
    is_refused_by_yama refused
}
