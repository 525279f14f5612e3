# One snapshot with lines and values, of threads that wait in libc, whose compressed debug file must be read.
# shellcheck shell=bash
# shellcheck source=../helpers.bash
source "$BENCH/helpers.bash"

GDB=(gdb -q -nx -batch -iex 'set debuginfod enabled off' -ex 'thread apply all bt' -p)

# compare WORK FIGURE OURS PEER PEER_NAME LIMIT
compare() {
    row "$1" "$(figure "$2" "$3")" "$(figure "$2" "$4")" "$5" "$6"
}

dwarf_size() {
    size -A "$1" | awk '/^\.debug_/ { total += $2 } END { print total }'
}

build_large_program() {
    local copies part parts=()
    g++ -std=c++17 -O2 -g -c "$BENCH/large_part.cpp" -o part.o
    # The linker merges the strings that the copies share.
    copies=$((125000000 / $(dwarf_size part.o) + 1))
    for part in $(seq -f part%03g "$copies"); do
        LC_ALL=C sed "s/part000/$part/g" part.o >"$part.o"
        parts+=("$part.o")
    done
    g++ -fuse-ld=gold "${parts[@]}" -o large
    rm part.o "${parts[@]}"
}

pool=$(program pool)
start "$pool" 1
ours=$(measure 21 hstack "$PID") peer=$(measure 11 eu-stack -i -s -p "$PID")
compare "One snapshot, 1 thread, with lines and values (ms)" wall_ms "$ours" "$peer" "eu-stack -i -s" 0.25
compare "  memory (KiB)" rss_kb "$ours" "$peer" "eu-stack -i -s" 1
compare "  the same (ms)" wall_ms "$ours" "$(measure 3 "${GDB[@]}" "$PID")" gdb 0.1
end_targets

start "$pool" 1000
ours=$(measure 5 hstack "$PID") peer=$(measure 1 eu-stack -i -s -p "$PID")
compare "One snapshot, 1,000 threads, with lines and values (ms)" wall_ms "$ours" "$peer" "eu-stack -i -s" 0.05
compare "  memory (KiB)" rss_kb "$ours" "$peer" "eu-stack -i -s" 1
end_targets

[[ large -nt $BENCH/large_part.cpp ]] || build_large_program
megabytes=$(($(dwarf_size large) / 1000000))
((megabytes >= 100))
start ./large
ours=$(measure 5 hstack "$PID") peer=$(measure 3 "${GDB[@]}" "$PID")
compare "One snapshot, C++ with $megabytes MB of DWARF (ms)" wall_ms "$ours" "$peer" gdb 0.333
compare "  memory (KiB)" rss_kb "$ours" "$peer" gdb 0.333
