#!/usr/bin/python3
"""damage.py FILE COUNT [OPTION...]: has hstack read seeded corruptions of FILE, and fails on a crash."""
import random
import subprocess
import sys
from pathlib import Path

MAGIC_SIZE = 8
EDGES = [0, 1, 7, 8, 0xFFFF, 2**31, 2**32 - 1, 2**63, 2**64 - 8, 2**64 - 1]


def corrupt(original: bytes, chance: random.Random) -> bytes:
    data = bytearray(original)
    # Most bytes of either format are padding; headers and notes lie at the two ends.
    spans = [(MAGIC_SIZE, 600), (MAGIC_SIZE, 12000), (len(data) - 12000, len(data)), (0, len(data))]
    for _ in range(chance.choice([1, 4, 30])):
        low, high = chance.choice(spans)
        at = chance.randrange(max(low, MAGIC_SIZE), min(high, len(data) - 8)) & ~3
        width = chance.choice([1, 2, 4, 8])
        value = chance.choice(EDGES + [chance.getrandbits(64)] * 4)
        data[at:at + width] = value.to_bytes(8, "little")[:width]
    return data[:chance.randrange(len(data))] if chance.random() < 0.2 else data


def main() -> None:
    original = Path(sys.argv[1]).read_bytes()
    refused = 0
    for seed in range(int(sys.argv[2])):
        # The first is cut in half, which is sure to be noticed.
        damaged = corrupt(original, random.Random(seed)) if seed else original[:len(original) // 2]
        Path("damaged").write_bytes(damaged)
        command = ["hstack", "-f", "json", "damaged", *sys.argv[3:]]
        run = subprocess.run(command, capture_output=True, timeout=60)
        if run.returncode not in (0, 1) or (run.returncode == 1 and not run.stderr):
            sys.exit(f"seed {seed}: status {run.returncode}\n{run.stderr.decode(errors='replace')}")
        refused += run.returncode
    if refused == 0:
        sys.exit("no damage was ever noticed")


main()
