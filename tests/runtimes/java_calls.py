#!/usr/bin/python3
"""Checks the running stacks in hstack's JSON against javap's bytecode: JSON_FILE JAVAP_OPTION...

A call is possible if the caller's line invokes a method with the callee's name. Prints the counts of
snapshots with a stack, of those that are complete, and of those that hold an impossible call.
"""
import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from typing import Any

# The JVM calls these without an instruction that names them.
UNNAMED = re.compile(r"\$\$Lambda|LambdaForm|\$Holder\.|\.invoke\.|Generated\w+Accessor|\$Proxy|^\[")


def read_invocations(classes: set[str], options: list[str]) -> dict[tuple[str, int], set[str]]:
    """For each method and line: the names that it invokes."""
    text = subprocess.run(["javap", "-p", "-c", "-l", *options, *classes], capture_output=True,
                          text=True, errors="replace").stdout
    invoked = defaultdict(set)
    owner = ""
    for block in re.split(r"^(?=\S|  \S)", text, flags=re.M):
        heading = block.partition("\n")[0]
        if declared := re.match(r"(?:\w+ )*(?:class|interface) ([\w.$]+)", heading):
            owner = declared[1]
        named = re.search(r"([\w.$]+)\(", heading)
        name = "<clinit>" if not named else "<init>" if named[1] == owner else named[1]
        lines = sorted((int(start), int(line)) for line, start in re.findall(r"line (\d+): (\d+)", block))
        for at, callee in re.findall(r'(\d+): invoke.*Method (?:\S*\.)?"?([^.:"]+)"?:', block):
            start = max((start for start, _ in lines if start <= int(at)), default=0)
            for line in (line for other, line in lines if other == start):
                invoked[f"{owner}.{name}", line].add(callee)
    return invoked


def is_java(frame: dict[str, Any]) -> bool:
    return frame["module"] in ("Java", "Java library")


def java_calls(stack: dict[str, Any]) -> list[tuple[str, int, str]]:
    """The caller, its line and the callee of each call that an instruction must name."""
    frames = stack["frames"]
    return [(caller["function"], caller["line"], callee["function"])
            for callee, caller in zip(frames, frames[1:])
            if all(is_java(frame) and not UNNAMED.search(frame["function"]) for frame in (callee, caller))
            and caller["line"]]


def main() -> None:
    stacks = [stack for stack in json.load(open(sys.argv[1], encoding="utf-8"))["stacks"]
              if stack["state"] == "running" and not stack.get("unsampled")
              and any(map(is_java, stack["frames"]))]
    calls = [java_calls(stack) for stack in stacks]
    classes = {caller.rpartition(".")[0] for each in calls for caller, _, _ in each}
    invoked = read_invocations(classes, sys.argv[2:])
    faults: Counter[str] = Counter()
    impossible = 0
    for stack, each in zip(stacks, calls):
        wrong = [f"{caller}:{line} does not call {callee}" for caller, line, callee in each
                 if callee.rpartition(".")[2] not in invoked[caller, line]]
        impossible += stack["count"] * bool(wrong)
        if stack["incomplete"]:
            wrong.append("ends at " + " < ".join(frame["label"] for frame in stack["frames"][-3:]))
        faults.update({fault: stack["count"] for fault in wrong})
    for fault, count in faults.most_common(8):
        print(count, fault, file=sys.stderr)
    print(f"stacks={sum(stack['count'] for stack in stacks)}",
          f"complete={sum(stack['count'] for stack in stacks if not stack['incomplete'])}",
          f"impossible={impossible}")


if __name__ == "__main__":
    main()
