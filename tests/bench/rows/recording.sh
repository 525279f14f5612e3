# Recordings against perf's, a million samples, and what a long run costs.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

kilobytes() {
    calculate "$(stat -c %s "$1") / 1024"
}

# The same ten seconds of one process, at perf's usual rate for profiles.
start "$(program split)"
perf record -q -F 999 --call-graph dwarf -o perf.data -p "$PID" -- sleep 10 2>>messages.log &
hstack -q -F 999 -d 10 -o run.hstack "$PID"
wait $!
end_targets
row "Recording of 10 s at 999 Hz (KB)" "$(kilobytes run.hstack)" "$(kilobytes perf.data)" "perf record, dwarf" 0.02
row "Its report (ms)" "$(figure wall_ms "$(measure 5 hstack run.hstack)")" \
    "$(figure wall_ms "$(measure 3 perf report --stdio -i perf.data)")" "perf report" 0.1
rm perf.data

"$BUILD/generate-recording" 1000000 >million.hstack 2>>messages.log
million=$(measure 3 hstack million.hstack)
row "Report of a million samples (ms)" "$(figure wall_ms "$million")" 2000 "the goal" 1
row "Report of a million samples (MB)" "$(calculate "$(figure rss_kb "$million") / 1024")" 200 "the goal" 1

# 1,000 idle threads give 100,000 samples a second: 24 bytes kept of each would show as 40 MB.
start "$(program pool)" 1000
counted=$(measure 1 hstack -F 100 -d 20 -f folded "$PID")
recorded=$(measure 1 hstack -F 100 -d 20 -o idle.hstack "$PID")
row "Memory after 20 s of 1,000 threads, folded (KB)" "$(figure rss_kb "$counted")" \
    "$(figure rss_kb "$(measure 1 hstack -F 100 -d 3 -f folded "$PID")")" "after 3 s" 1.05
row "Memory after 20 s of 1,000 threads, recording (KB)" "$(figure rss_kb "$recorded")" \
    "$(figure rss_kb "$(measure 1 hstack -F 100 -d 3 -o idle.hstack "$PID")")" "after 3 s" 1.05
# A recording also reads the usage of every thread as it goes.
row "CPU to record 20 s of 1,000 threads (ms)" "$(figure cpu_ms "$recorded")" "$(figure cpu_ms "$counted")" \
    "only counting" 1.5
