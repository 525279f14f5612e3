# Core files and perf.data. The inputs take 4.5 GB, and stay in $WORK for the next run.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

PERFPARSER=$(find /usr/lib /usr/libexec -name hotspot-perfparser -print -quit)

if (($(df --output=avail -BG . | tr -dc 0-9) < 6)) && [[ ! -s big.core ]]; then
    echo "core files and perf.data: skipped, as they need 6 GB of disk"
    exit
fi

if [[ ! -s big.core ]]; then
    cp "$(program crash)" crashed
    gdb -q -nx -batch -readnever -ex run -ex 'gcore partial' --args ./crashed segv 4096 &>>messages.log
    mv partial big.core
fi
ours=$(measure 11 hstack big.core)
peer=$(measure 11 eu-stack --core big.core -i -s)
row "4 GB core: ms" "$(figure wall_ms "$ours")" "$(figure wall_ms "$peer")" "eu-stack -i -s" 1
row "4 GB core: MB of memory" "$(calculate "$(figure rss_kb "$ours") / 1024")" 100 "limit" 1

# The work that is recorded is hstack's own: many short processes, deep in inlined calls.
# shellcheck disable=SC2016 # for the inner shell
record() {
    HOME=$WORK perf record -q -e cpu-clock:u -F 10000 --call-graph dwarf -m 2048 -o partial -- bash -c '
        until (($(stat -c %s partial) >= $0 * 1000000)); do ./recorded big.core >/dev/null; done' "$1"
    mv partial "$2"
}

if [[ ! -s big.data ]]; then
    cp "$BUILD/hstack" recorded
    record 50 small.data
    record 500 big.data
fi
small=$(measure 3 hstack -f folded small.data)
# The least that folds perf script's text; stackcollapse-perf.pl does more. A peer that is cut off after 40 s is
# slower than shown.
# shellcheck disable=SC2016 # for awk
FOLD='/^\t/ { stack = $2 ";" stack } !NF { counts[stack]++; stack = "" } END { for (stack in counts) print stack, counts[stack] }'
# The machine's speed drifts, so the two take turns, and the pair with the median ratio counts.
# shellcheck disable=SC2016 # for the inner shell
for cpus in 0 0,1; do
    for _ in 1 2 3 4 5; do
        ours=$(measure 5 taskset -c "$cpus" hstack -f folded big.data)
        peer=$(figure wall_ms "$(measure 1 taskset -c "$cpus" bash -c 'timeout 40 perf script --inline -i big.data | awk "$0"' "$FOLD")")
        echo "$(calculate "$(figure wall_ms "$ours") / $peer") $peer $ours"
    done >pairs
    read -r _ peer ours < <(sort -g pairs | sed -n 3p)
    row "500 MB perf.data to folded, on CPU $cpus: ms" "$(figure wall_ms "$ours")" "$peer" "perf script, awk" 0.1
done
peer=$(measure 1 bash -c "timeout 40 $PERFPARSER --input big.data --output /dev/null || true")
row "500 MB perf.data to folded: ms" "$(figure wall_ms "$ours")" "$(figure wall_ms "$peer")" "hotspot-perfparser" 0.333
row "500 MB perf.data: MB of memory" "$(calculate "$(figure rss_kb "$ours") / 1024")" \
    "$(calculate "$(figure rss_kb "$small") / 1024")" "the same on 50 MB" 2
