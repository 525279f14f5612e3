# Runs on the emulated Arm machine: Python's sleepers, its GIL, and a busy thread.
# shellcheck shell=dash

python=/usr/bin/python3.11
export LANG=C.UTF-8 LD_LIBRARY_PATH=/lib

start $python /scripts/sleepers.py
hstack "$PID" >sleepers
kill -KILL "$PID"

start $python /scripts/gil_holder.py
hstack -n 50 -f report "$PID" >gil
kill -KILL "$PID"

start $python /scripts/call_chains.py 30 3 0
hstack -q -d 10 --on-cpu -o chains.folded "$PID"
kill -KILL "$PID"
