#!/usr/bin/python3
"""Compares the stalls in hstack's JSON with those that tests/programs/stalling.c printed."""
import json
import sys
from typing import Any

Stall = tuple[str, float, float]


def overlaps(found: dict[str, Any], true: Stall) -> bool:
    start = found["started_at_ms"]
    return bool(start < true[1] + true[2] and true[1] < start + found["duration_ns"] / 1e6)


def main() -> None:
    with open(sys.argv[1]) as file:
        document = json.load(file)
    with open(sys.argv[2]) as file:
        truth = [(row[0], float(row[1]), float(row[2])) for row in map(str.split, file) if len(row) == 3]
    stalls = [stall for stall in document["stalls"] if stall["kind"] == "stall"]
    false = [stall for stall in stalls if not any(overlaps(stall, true) for true in truth)]
    missed = 0
    worst = 0.0
    for true in truth:
        matches = [stall for stall in stalls if overlaps(stall, true) and stall["function"] == true[0]]
        if len(matches) == 1 and true[0] in f"@{matches[0]['source']}".rpartition("@")[2]:
            worst = max(worst, abs(matches[0]["duration_ns"] / 1e6 - true[2]))
        else:
            missed += 1
    print(f"missed={missed} false={len(false)} worst={worst * 1e6 / document['run']['interval_ns']:.2f}")


main()
