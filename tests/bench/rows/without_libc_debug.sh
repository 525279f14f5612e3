# One snapshot where libc has no debug file: /usr/lib/debug is hidden in a mount namespace.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

if ((EUID != 0)); then
    echo "without libc6-dbg: skipped, as a mount namespace needs root"
    exit
fi

hidden() {
    unshare --mount sh -c 'mount -t tmpfs none /usr/lib/debug && exec stall "$@"' sh "$@" 2>>messages.log
}

ours=$(hidden -r 21 -- hstack {}) peer=$(hidden -r 21 -- eu-stack -i -s -p {})
row "No libc6-dbg: one snapshot, 1 thread (ms)" "$(figure wall_ms "$ours")" "$(figure wall_ms "$peer")" "eu-stack -i -s" 0.25
peer=$(hidden -r 3 -- gdb -q -nx -batch -iex 'set debuginfod enabled off' -ex 'thread apply all bt' -p {})
row "  the same (ms)" "$(figure wall_ms "$ours")" "$(figure wall_ms "$peer")" gdb 0.1

ours=$(hidden -t 1000 -r 7 -- hstack {}) peer=$(hidden -t 1000 -r 3 -- eu-stack -i -s -p {})
row "No libc6-dbg: one snapshot, 1,000 threads (ms)" "$(figure wall_ms "$ours")" "$(figure wall_ms "$peer")" "eu-stack -i -s" 0.05
row "  memory (KiB)" "$(figure rss_kb "$ours")" "$(figure rss_kb "$peer")" "eu-stack -i -s" 1

ours=$(hidden -t 1000 -r 1 -- hstack -d 20 -f report {})
row "No libc6-dbg: 100 Hz for 20 s, 1,000 idle threads (% CPU)" "$(calculate "100 * $(figure cpu_ms "$ours") / $(figure wall_ms "$ours")")" 100 "one core" 0.03
