"""Reads folded stacks of call_chains.py's main thread, and counts true, marked and impossible ones.

usage: judge_chains.py DEPTH
"""
import sys

LENGTHS = {"plain": 3, "through_c": 3, "generator": 4}
ROOT = ["<module>"] + ["descend"] * (int(sys.argv[1]) + 1) + ["take_turns"]
TRUE = [ROOT + [f"{chain}_{link + 1}" for link in range(length)]
        for chain, most in LENGTHS.items() for length in range(most + 1)]
OWN = {name for stack in TRUE for name in stack}

counts = dict.fromkeys(("true", "marked", "impossible", "unsampled"), 0)
for line in sys.stdin:
    stack, count = line.rsplit(" ", 1)
    frames = stack.split(";")
    python = [frame for frame in frames if frame in OWN]
    verdict = ("unsampled" if "[unsampled]" in frames else "true" if python in TRUE
               else "impossible" if python or "[unread-Python]" not in frames else "marked")
    counts[verdict] += int(count)
    if verdict == "impossible":
        print(line, end="", file=sys.stderr)
print(*(f"{name}={count}" for name, count in counts.items()))
