#!/usr/bin/env python3
"""top_ten_gap.py OURS PEER MAPS: compares hstack's and perf's samples, both as perf script's text.

Prints the largest gap, in points, among perf's ten hottest functions: by each sample's innermost function,
and by its innermost function in user code. The functions go to standard error.
"""
import re
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

FRAME = re.compile(r"^\s+([0-9a-f]+) (.+?)(?:\+0x([0-9a-f]+))? \(([^()]*)\)$", re.MULTILINE)
CODE = re.compile(r"^(\w+)-(\w+) r-x. (\w+) ", re.MULTILINE)
KERNEL_START = 1 << 63


class Frame(NamedTuple):
    address: int
    function: str
    offset: int
    module: str


def read_stacks(path: str) -> list[list[Frame]]:
    return [[Frame(int(address, 16), function, int(offset or "0", 16), Path(module).name)
             for address, function, offset, module in FRAME.findall(sample) if module != "inlined"]
            for sample in Path(path).read_text().split("\n\n") if sample.strip()]


def to_file_offsets(stacks: list[list[Frame]], maps_path: str) -> list[list[Frame]]:
    """perf prints offsets in the mapped file, where hstack prints addresses."""
    mappings = [[int(field, 16) for field in fields] for fields in CODE.findall(Path(maps_path).read_text())]

    def convert(address: int) -> int:
        offsets = (address - start + offset for start, end, offset in mappings if start <= address < end)
        return next(offsets, address)

    return [[frame._replace(address=convert(frame.address)) for frame in stack] for stack in stacks]


def innermost_frames(stacks: list[list[Frame]], below: int) -> list[Frame]:
    firsts = (next((frame for frame in stack if frame.address < below), None) for stack in stacks)
    return [frame for frame in firsts if frame]


def our_name(peer_frames: list[Frame], our_frames: list[Frame]) -> str:
    """The two may choose different aliases of a function, as in libc, so its addresses decide."""
    first = peer_frames[0]
    start, end = first.address - first.offset, max(frame.address for frame in peer_frames)
    names = Counter(frame.function for frame in our_frames
                    if frame.module == first.module and start <= frame.address <= end)
    return names.most_common(1)[0][0] if names else first.function


def largest_gap(ours: list[list[Frame]], peer: list[list[Frame]], below: int) -> float:
    our_frames, peer_frames = innermost_frames(ours, below), innermost_frames(peer, below)
    our_counts = Counter(frame.function for frame in our_frames)
    peer_counts = Counter(frame.function for frame in peer_frames if frame.function != "[unknown]")
    print(f"\nhstack   perf  of {len(ours)} and {len(peer)} samples", file=sys.stderr)
    gaps = []
    for function, count in peer_counts.most_common(10):
        name = our_name([frame for frame in peer_frames if frame.function == function], our_frames)
        our_share, peer_share = 100 * our_counts[name] / len(ours), 100 * count / len(peer)
        print(f"{our_share:6.1f} {peer_share:6.1f}  {function}", file=sys.stderr)
        gaps.append(abs(our_share - peer_share))
    print(f"{100 * our_counts['[unsampled]'] / len(ours):6.1f}         [unsampled]", file=sys.stderr)
    return max(gaps)


def main() -> None:
    our_path, peer_path, maps_path = sys.argv[1:]
    ours, peer = to_file_offsets(read_stacks(our_path), maps_path), read_stacks(peer_path)
    print(f"innermost={largest_gap(ours, peer, 1 << 64):.2f}")
    print(f"user={largest_gap(ours, peer, KERNEL_START):.2f}")


if __name__ == "__main__":
    main()
