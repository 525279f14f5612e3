# What it costs to sample many processes, and a command that hstack starts.
# shellcheck shell=bash
# shellcheck source=../helpers.bash
source "$BENCH/helpers.bash"

if ((EUID == 0)); then
    # Ten of them wake ten times a second.
    ours=$(unshare --pid --fork --mount-proc --kill-child bash -c '
        for _ in {1..190}; do sleep 60 & done
        for _ in {1..10}; do perl -e "select undef, undef, undef, 0.1 while 1" & done
        stall -n -r 3 -- hstack -a -F 100 -d 3 -f report')
    row "-a at 100 Hz, 200 mostly idle processes (% CPU)" "$(calculate "100 * $(figure cpu_ms "$ours") / $(figure wall_ms "$ours")")" 100 "one core" 0.25
else
    echo "-a is skipped: a PID namespace needs root"
fi

# Taken in turns, so that a machine whose speed drifts treats both alike.
cc -O2 "$BENCH/fixed_work.c" -o fixed_work
for _ in {1..9}; do
    ./fixed_work >&3
    hstack -- ./fixed_work >&4 2>>messages.log
done 3>alone.times 4>sampled.times
row "A CPU-bound command under hstack -- (ms)" "$(median <sampled.times)" "$(median <alone.times)" "alone" 1.02
