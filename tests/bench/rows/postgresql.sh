# PostgreSQL under pgbench: hstack's shares beside perf's, and its whole stacks with ptrace alone.
# shellcheck shell=bash source=../server_rows.bash
source "$BENCH/server_rows.bash"

enter_public_folder
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
unset "${!PG@}"
export PGHOST=$PUBLIC PGDATABASE=postgres

# Its processes leave the session, and only a shutdown removes its shared memory.
trap '"${AS_USER[@]}" pg_ctl stop -s -D data -m immediate; clean_up' EXIT
"${AS_USER[@]}" initdb --no-sync --no-locale --auth trust data >>messages.log 2>&1
spawn "${AS_USER[@]}" postgres -D data -c listen_addresses= -c "unix_socket_directories=$PUBLIC" -c fsync=off
wait_until "${AS_USER[@]}" pg_isready -q
"${AS_USER[@]}" pgbench -q -i -s 4 >>messages.log 2>&1
server_rows PostgreSQL pgbench -c 4 -T 3600
