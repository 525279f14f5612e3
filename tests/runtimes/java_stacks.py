#!/usr/bin/python3
"""Compares the sleeping threads of shop.Hang in jstack's text and in hstack's JSON: JSTACK_FILE JSON_FILE."""
import json
import re
import sys

Frame = tuple[str, int | None]

FEWEST_THREADS = 11


def plain(function: str) -> str:
    """Without the number and the address of a generated class."""
    return re.sub(r"(\$\$Lambda|LambdaForm\$\w+)[^.]*", r"\1", function)


def read_jstack(path: str) -> dict[str, list[Frame]]:
    text = open(path, errors="replace").read()
    threads: dict[str, list[Frame]] = {}
    for block in text.split("\nFound ")[0].split("\n\n"):
        # What jstack makes of other characters depends on its version and on the locale.
        name = re.match(r'"([\w -]*)" #', block, re.ASCII)
        frames = [(plain(function), int(line) if line else None)
                  for function, line in re.findall(r"^\tat (\S+?)\(.*?(?::(\d+))?\)$", block, re.M)]
        if name and name[1] != "main" and any(function.startswith("shop.") for function, _ in frames):
            threads[name[1]] = frames
    return threads


def read_hstack(path: str) -> dict[str, list[Frame]]:
    return {thread["name"]: [(plain(frame["function"]), frame["line"]) for frame in thread["frames"]
                             if frame["module"].startswith("Java") and not frame["function"].startswith("[")]
            for thread in json.load(open(path, encoding="utf-8"))["threads"]}


def main() -> int:
    theirs, ours = read_jstack(sys.argv[1]), read_hstack(sys.argv[2])
    different = [name for name in theirs if theirs[name] != ours.get(name)]
    for name in different:
        print(f"{name}:\n  jstack {theirs[name][:20]}\n  hstack {ours.get(name, [])[:20]}", file=sys.stderr)
    print(f"same={len(theirs) - len(different)} threads={len(theirs)}")
    return 1 if different or len(theirs) < FEWEST_THREADS else 0


if __name__ == "__main__":
    sys.exit(main())
