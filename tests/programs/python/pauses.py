"""Reads the clock 40 frames deep. At SIGTERM it prints the median of its N longest pauses, in microseconds.

usage: pauses.py N
"""
import signal
import sys
import time

pauses = []


def report(*_):
    print(sorted(pauses, reverse=True)[int(sys.argv[1]) // 2] / 1000, flush=True)
    sys.exit()


def watch_clock():
    print("ready", flush=True)
    before = time.perf_counter_ns()
    while True:
        now = time.perf_counter_ns()
        if now - before > 2000:
            pauses.append(now - before)
        before = now


# Each frame has a function of its own, as each costs a reader more than a recursive one.
for depth in range(38):
    exec(f"def level_{depth}(): {f'level_{depth - 1}' if depth else 'watch_clock'}()")
signal.signal(signal.SIGTERM, report)
globals()["level_37"]()
