#!/usr/bin/env python3
"""go_stacks.py DUMP JSON: compares the ids, reasons and lines of hstack's goroutines with Go's own dump."""
import json
import re
import sys

# Go prints no more of a stack than this in one piece.
DEEPEST = 50


def read_dump(path):
    for block in open(path).read().strip().split("\n\n"):
        heading = re.match(r"goroutine (\d+) .*?\[([^],]+)", block)
        stack, _, creator = block.partition("\ncreated by ")
        if heading and "parked.go" in creator:
            yield int(heading[1]), (heading[2], places(stack)[:DEEPEST], places(creator))


def places(text):
    return [(path, int(line)) for path, line in re.findall(r"^\t(\S+):(\d+)", text, re.M)]


def read_json(path):
    for group in json.load(open(path))["tasks"]:
        assert group["incomplete"] is None, group
        frames = [(frame["path"], frame["line"]) for frame in group["frames"]]
        creator = group["started_by"]
        if creator and creator["path"].endswith("parked.go"):
            assert group["count"] == len(group["members"]) and not group["internal"]
            for member in group["members"]:
                yield member["id"], (group["reason"], frames[:DEEPEST], [(creator["path"], creator["line"])])


wanted, found = dict(read_dump(sys.argv[1])), dict(read_json(sys.argv[2]))
for number in sorted(wanted.keys() | found.keys()):
    if wanted.get(number) != found.get(number):
        sys.exit(f"goroutine {number}\nGo:     {wanted.get(number)}\nhstack: {found.get(number)}")
print(len(found), "goroutines agree")
