"""Runs three functions in a pool of threads, and prints each one's share of their CPU time when it ends.

usage: self_timed.py THREADS SECONDS
"""
import collections
import json
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

RECORDS = [{"id": number, "tags": ["a", "b"] * 5} for number in range(1000)]
TEXT = json.dumps(RECORDS).encode()


def count_up():
    total = 0
    for number in range(100000):
        total += number * number


def parse():
    json.loads(TEXT)


def compress():
    zlib.compress(TEXT * 4, 9)


def work(deadline):
    spent = collections.Counter()
    while time.monotonic() < deadline:
        for function in count_up, parse, compress:
            start = time.thread_time()
            function()
            spent[function.__name__] += time.thread_time() - start
    return spent


threads, seconds = int(sys.argv[1]), float(sys.argv[2])
print("ready", flush=True)
with ThreadPoolExecutor(threads) as pool:
    spent = sum(pool.map(work, [time.monotonic() + seconds] * threads), collections.Counter())
print(*(f"{name}={100 * part / sum(spent.values()):.1f}" for name, part in spent.items()))
