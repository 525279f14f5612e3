# Runs on one CPU that counts instructions, and takes one cycle for each.
# shellcheck shell=dash

# count NAME OPTION...: measures one pass of the loops, which begins once hstack has attached.
count() {
    local name="$1"
    shift
    start loops wait
    hstack --threads "$@" -o "$name" "$PID" -- \
        sh -c "kill -USR1 $PID; until grep -q done /target.out; do usleep 10000; done"
    kill "$PID"
}

count usual.json
count usual.txt
count names.json -e r08,INST_RETIRED,armv8_pmuv3/inst_retired/,instructions:u,instructions:k,cache-misses,L1D_CACHE_REFILL
count multiplexed.json -e r08:u,r8:u,r008:u,r0008:u,r00008:u,r11:u,r011:u,r0011:u,r00011:u,r000011:u
hstack --threads -e instructions:u,cycles:u -o command.json -- loops
record table call_effects_test
record list hstack --list-events

record forbidden.txt su nobody -c 'hstack --threads -e instructions -- loops'
echo 2 >/proc/sys/kernel/perf_event_paranoid
record user.txt su nobody -c 'hstack --threads -e instructions,cycles -- loops'
