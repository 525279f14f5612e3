# One snapshot of programs that were not written for hstack, beside eu-stack's.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

# compare NAME: the two take turns on $PID, as the machine's speed drifts. The median ratio counts.
compare() {
    local ours peer
    for _ in 1 2 3 4 5 6 7; do
        ours=$(figure wall_ms "$(measure 5 hstack --native "$PID")")
        # eu-stack fails if any stack is incomplete.
        peer=$(figure wall_ms "$(stall -n -k -r 3 -- eu-stack -i -s -p "$PID" 2>>messages.log)")
        echo "$(calculate "$ours / $peer") $ours $peer"
    done >pairs
    read -r _ ours peer < <(sort -g pairs | sed -n 4p)
    row "One snapshot of $1 (ms)" "$ours" "$peer" "eu-stack -i -s" 0.25
    end_targets
}

start node -e 'console.log("ready"); setInterval(() => {}, 1e6)'
compare node

mkdir -p classes
javac -d classes "$ROOT"/tests/programs/java/shop/*.java
start java -cp classes shop.Hang 0
compare "a JVM"

rm -rf mariadb
mkdir mariadb
spawn mariadbd --no-defaults --user="$(id -un)" --datadir="$WORK/mariadb" --socket=socket --skip-networking \
    --skip-grant-tables
wait_until grep -qs 'ready for connections' target.out
compare mariadbd

spawn ffmpeg -nostdin -re -f lavfi -i testsrc=size=640x360 -c:v libx264 -preset veryfast -f null -
wait_until grep -qs '^frame=' target.out
compare ffmpeg

WAITING_PYTHON='import asyncio
async def main():
    print("ready", flush=True)
    await asyncio.sleep(1e6)
asyncio.run(main())'
start python3-dbg -c "$WAITING_PYTHON"
compare python3-dbg

if [[ -d python-lto ]] || micromamba create -qy -p "$WORK/python-lto" -c conda-forge python=3.13 >>messages.log 2>&1; then
    start python-lto/bin/python -c "$WAITING_PYTHON"
    compare "a Python built with LTO"
else
    echo "a Python built with LTO: skipped, as it comes from micromamba"
fi
