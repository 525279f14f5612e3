# What --when costs: CPU time, a server's throughput, and memory while threads and processes come and go.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

WATCH_SECONDS=${WATCH_SECONDS:-600}

# hstack, its watchers and their helpers.
watch_processes() {
    pgrep -s "$1"
}

cpu_ns_of() {
    watch_processes "$1" | sed 's,.*,/proc/&/schedstat,' | xargs cat | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

resident_kb_of() {
    { watch_processes "$1" | sed 's,.*,/proc/&/status,' | xargs cat 2>/dev/null || true; } |
        awk '/^VmRSS/ { sum += $2 } END { print sum }'
}

start_watch() {
    spawn "$@" --when stall:1s --when deadlock --captures 0 -o "$WORK/watch.hstack"
    wait_until grep -qs watching target.out
}

# The server's replies in a second, over two seconds.
rate() {
    kill -USR1 "$server" && sleep 2 && kill -USR1 "$server" && sleep 0.1 && tail -n 1 server.out
}

if ((EUID == 0)); then
    gcc -O2 -g -D_GNU_SOURCE -pthread "$BENCH/idle_server.c" -o idle_server
    cpus=$(taskset -pc $$ | sed 's/.*: //')
    start taskset -c "${cpus##*[,-]}" ./idle_server
    server=$PID
    mv target.out server.out
    # They take turns, as the machine's speed drifts. Idle threads are polled less after their first 2 s.
    for _ in $(seq "${ROUNDS:-9}"); do
        alone=$(rate)
        start_watch taskset -c "${cpus%%[,-]*}" hstack "$server"
        sleep 2.5
        used=$(cpu_ns_of "$PID") since=$EPOCHREALTIME
        watched=$(rate)
        calculate "($(cpu_ns_of "$PID") - $used) / 1e7 / ($EPOCHREALTIME - $since)" >&3
        calculate "100 - 100 * $watched / $alone" >&4
        kill "$PID"
        wait "$PID" || true
    done 3>watch.cpu 4>watch.losses
    row "--when, 100 threads at 100 Hz, root: CPU (% of a core)" "$(median <watch.cpu)" 3 "the goal" 1
    row "  the server's throughput lost (%)" "$(median <watch.losses)" 2 "the goal" 1
    end_targets
else
    echo "watch: its cost is skipped, as that needs root"
fi

start "$(program turnover)"
start_watch hstack --children "$PID"
for _ in $(seq "$WATCH_SECONDS"); do
    sleep 1
    resident_kb_of "$PID"
done >watch.memory
kill -0 "$PID"
# A watcher grows until its successor takes over, so each figure covers the life of one.
first=$(head -n 60 watch.memory | tail -n 40)
last=$(tail -n 40 watch.memory)
row "--when: memory after $WATCH_SECONDS s of turnover (MB, median)" "$(calculate "$(median <<<"$last") / 1024")" \
    "$(calculate "$(median <<<"$first") / 1024")" "after a minute" 1.1
row "  its peak, with two watchers" "$(calculate "$(sort -n <<<"$last" | tail -n 1) / 1024")" \
    "$(calculate "$(sort -n <<<"$first" | tail -n 1) / 1024")" "after a minute"
