# redis-server under redis-benchmark: hstack's shares beside perf's, and its whole stacks with ptrace alone.
# shellcheck shell=bash source=../server_rows.bash
source "$BENCH/server_rows.bash"

enter_public_folder
spawn "${AS_USER[@]}" redis-server --port 0 --unixsocket redis.sock --save ''
wait_until test -S redis.sock
server_rows redis-server redis-benchmark -s redis.sock -q -l -c 8 -r 100000 -t set,get
