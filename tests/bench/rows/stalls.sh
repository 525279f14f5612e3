# Stalls that a program made and timed itself, and redis-server's beside those of its own latency monitor.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

WATCH_SECONDS=${WATCH_SECONDS:-600}
STALLS=${STALLS:-50}

start "$(program stalling)" "$STALLS"
hstack -q -d 1000 --stalls -f json "$PID" >stalls.json 2>>messages.log
result=$("$BENCH/match_stalls.py" stalls.json target.out)
row "$STALLS stalls: missed, or at the wrong line" "$(figure missed "$result")" "$STALLS" "made" 0
row "  false ones" "$(figure false "$result")" "$STALLS" "made" 0
row "  largest error of a length (intervals)" "$(figure worst "$result")" 2 "the goal" 1

rm -f redis.sock
spawn redis-server --port 0 --unixsocket redis.sock --save '' --latency-monitor-threshold 40
server=$PID
wait_until test -S redis.sock
spawn redis-benchmark -s redis.sock -q -l -c 8 -r 100000 -t set,get
hstack -q -d "$WATCH_SECONDS" --stalls -f json "$server" >redis-stalls.json 2>>messages.log
kill -0 "$PID"
# The monitor keeps the second in which each event ended.
redis-cli -s redis.sock --json latency latest | jq -r '.[][0]' | while read -r event; do
    redis-cli -s redis.sock --json latency history "$event"
done | jq -s '[.[][][0]]' >latencies.json
unconfirmed=$(jq --slurpfile ends latencies.json '[.stalls[] | select(.kind == "stall") |
    (.started_at_ms / 1e3 + .duration_ns / 1e9) as $end_ | select(all($ends[0][]; . - $end_ | fabs > 1.1))] | length' redis-stalls.json)
row "redis-server for $WATCH_SECONDS s: stalls that it does not confirm" "$unconfirmed" 1 "" 0
