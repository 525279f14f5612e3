"""Stops a program at random moments, and compares hstack's stacks with gdb's: frames, lines and values.

It runs inside gdb, which then reads the program's symbols only once; tests/differential/run starts it.
Each difference is either of a kind that is explained below, and counted, or a failure.
"""
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import gdb

UNKNOWN = "<optimized out>"
FRAME = re.compile(r"#\d+\s+(?:(0x[0-9a-f]+) in )?(.+?) \(((?:[\w#@.]+=.*)?)\)(?: at (.*):(\d+)| from .*)?")
STRING_PART = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.+?)' <repeats \d+ times>|<incomplete sequence [^>]*>)"""
STRING = re.compile(rf" {STRING_PART}(?:, {STRING_PART})*(?:\.\.\.)?| <error: [^>]*>")

# What is counted, apart from equal frames and values.
TAIL_OURS = "a tail call that only hstack shows (its address follows a jump)"
TAIL_GDB = "a tail call that only gdb shows"
STUB = "a name where gdb has none"
SPELLING = "a C++ name spelled differently"
ALIAS = "another name of the same assembly function"
MERGED_ROWS = "gdb merges rows of the line table; addr2line gives hstack's line"
WRONG_FRAME = "gdb works a removed parameter out in the wrong frame, and shows hstack's value in another"
VALUE_OURS = "a value that only hstack knows"
VALUE_PROLOGUE = "gdb shows a slot that the prologue has not filled, or the epilogue has left"
VALUE_GDB = "a value that only gdb shows"


@dataclass
class Frame:
    pc: int
    name: str
    arguments: dict[str, str]
    line: str
    text: str
    is_tail: bool = False


def parse_arguments(text: str) -> dict[str, str]:
    """Gives `x` and `x@entry` each its bare value."""
    arguments = {}
    text = re.sub(r"(0x[0-9a-f]+) <.*?>(?=$|, [\w#@]+=)", r"\1 <symbol>", text)
    for name, value in re.findall(r"(?:^|, )([\w#@.]+)=(.*?)(?=$|, [\w#@.]+=)", text):
        if value.startswith(f"{name}@entry="):
            value = arguments[f"{name}@entry"] = value.partition("=")[2]
        arguments.setdefault(name, value)
    return arguments


def parse_frame(text: str) -> Frame:
    match = FRAME.fullmatch(text)
    if not match:
        return Frame(0, text, {}, "", text)
    pc, name, arguments, file, line = match.groups()
    return Frame(int(pc or "0", 16), name, parse_arguments(arguments),
                 f"{os.path.basename(file)}:{line}" if file else "", text)


def our_stacks(pid: int) -> dict[int, list[Frame]]:
    text = subprocess.run(["hstack", "--native", str(pid)], stdout=subprocess.PIPE, check=True,
                          errors="replace").stdout
    stacks = {}
    for line in text.splitlines():
        if line.startswith("Thread "):
            stack = stacks[int(re.search(r"LWP (\d+)", line)[1])] = []
        elif line.startswith("#"):
            stack.append(parse_frame(line))
    return stacks


def gdb_stack() -> list[Frame]:
    frames, frame = [], gdb.newest_frame()
    for line in gdb.execute("backtrace", to_string=True).splitlines():
        if line.startswith("#"):
            frames.append(parse_frame(STRING.sub("", line)))
            frames[-1].pc, frames[-1].is_tail = frame.pc(), frame.type() == gdb.TAILCALL_FRAME
            frame = frame.older()
    return frames


def last_word(name: str) -> str:
    """A C++ function's own name, without its scopes, template arguments and parameters."""
    if operator := re.search(r"(?:^|::)operator[ _]?(\(\)|\[\]|new|delete|[^\w\s(<]+|<+)", name):
        return operator[1][0]
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\[[^][]*\]", "", name)) != name:
        name = shorter
    name = re.split(r"::|[ _]?\b(?=operator)", name.removesuffix(" const"))[-1]
    return name.split()[-1].replace("operator_", "")


class Comparison:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = {}
        self.their_values: set[str] = set()

    def note(self, kind: str, *frames: Frame) -> None:
        self.counts[kind] += 1
        self.examples.setdefault(kind, []).append("\n".join(f"    {frame.text[:300]}" for frame in frames))

    def compare_values(self, ours: Frame, theirs: Frame, is_unsettled: bool) -> None:
        for name in ours.arguments.keys() | theirs.arguments.keys():
            mine, other = ours.arguments.get(name, UNKNOWN), theirs.arguments.get(name, UNKNOWN)
            other = UNKNOWN if other.startswith("<error") else other
            if mine.removesuffix(" <symbol>") == other.removesuffix(" <symbol>"):
                self.counts["equal values"] += mine != UNKNOWN
            elif "..." in (mine, other) and UNKNOWN in (mine, other):
                continue
            elif other == UNKNOWN:
                self.note(VALUE_OURS, ours, theirs)
            elif mine == UNKNOWN:
                self.note(VALUE_PROLOGUE if is_unsettled else VALUE_GDB, ours, theirs)
            elif mine in self.their_values and has_removed_parameter(theirs.pc):
                self.note(WRONG_FRAME, ours, theirs)
            else:
                self.note(f"FAILED: the value of {name}", ours, theirs)

    def compare_frame(self, ours: Frame, theirs: Frame, is_top: bool) -> None:
        if theirs.name == "??" != ours.name or (theirs.name.startswith("*ABS*") and "@plt" in ours.name):
            self.note(STUB, ours, theirs)
        elif ours.name != theirs.name and ".S:" in ours.line and are_aliases(ours.name, theirs.name):
            self.note(ALIAS, ours, theirs)
        elif ours.name.replace("_", "") != re.sub("[ _]", "", theirs.name):
            is_cxx = "::" in ours.name + theirs.name or ours.name.startswith("operator")
            is_same = is_cxx and last_word(ours.name) == last_word(theirs.name)
            self.note(SPELLING if is_same else "FAILED: the name", ours, theirs)
        if ours.line != theirs.line:
            is_in_table = ours.line == table_line(ours.pc - (not is_top))
            self.note(MERGED_ROWS if is_in_table else "FAILED: the line", ours, theirs)
        self.counts["frames"] += 1
        self.compare_values(ours, theirs, is_top and is_outside_body(theirs.pc))

    def compare_stack(self, ours: list[Frame], theirs: list[Frame]) -> None:
        our_pcs, their_pcs = {frame.pc for frame in ours}, {frame.pc for frame in theirs}
        for frame in [frame for frame in theirs if frame.is_tail and frame.pc not in our_pcs]:
            self.note(TAIL_GDB, frame)
            theirs.remove(frame)
        for frame in [frame for frame in ours if frame.pc not in their_pcs and follows_jump(frame.pc)]:
            self.note(TAIL_OURS, frame)
            ours.remove(frame)
        if [frame.pc for frame in ours] != [frame.pc for frame in theirs]:
            self.note("FAILED: the frames", *ours, *theirs)
            return
        self.their_values = {value for frame in theirs for value in frame.arguments.values()}
        for mine, other in zip(ours, theirs):
            self.compare_frame(mine, other, mine.pc == ours[0].pc)


def has_removed_parameter(pc: int) -> bool:
    return any("parameter_ref" in gdb.execute(f"info scope *{at}", to_string=True) for at in (pc, pc - 1))


def are_aliases(*functions: str) -> bool:
    return len({int(gdb.parse_and_eval(f"&'{function}'")) for function in functions}) == 1


def table_line(pc: int) -> str:
    mappings = [line.split() for line in Path(f"/proc/{os.environ['TARGET']}/maps").read_text().splitlines()]
    path = [fields for fields in mappings if int(fields[0].split("-")[0], 16) <= pc][-1][-1]
    base = next(int(fields[0].split("-")[0], 16) for fields in mappings if fields[-1] == path)
    with open(path, "rb") as file:
        is_movable = file.read(17)[16] == 3
    line = subprocess.check_output(["addr2line", "-se", path, hex(pc - base * is_movable)], text=True)
    return line.split()[0]


def follows_jump(pc: int) -> bool:
    code = bytes(gdb.selected_inferior().read_memory(pc - 6, 6))
    is_indirect = code[:2] == b"\xff\x25" or (code[4], code[5] >> 3) == (0xff, 0x1c)
    return code[1] == 0xe9 or code[4] == 0xeb or is_indirect


def is_outside_body(pc: int) -> bool:
    """Whether the pc is before the line at which gdb would put a breakpoint, or at a return."""
    block = gdb.block_for_pc(pc)
    while block and block.superblock and not block.superblock.is_static:
        block = block.superblock
    instruction = gdb.selected_inferior().architecture().disassemble(pc)[0]["asm"]
    return bool(block) and (pc <= gdb.find_pc_line(block.start).last or instruction.startswith("ret"))


def freeze(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)
    threads = list(Path(f"/proc/{pid}/task").glob("*/stat"))
    while any(stat.read_text().rpartition(") ")[2][0] != "T" for stat in threads):
        time.sleep(0.001)


def main() -> int:
    pid, comparison = int(os.environ["TARGET"]), Comparison()
    for setting in "width 0", "print inferior-events off", "print thread-events off", "confirm off":
        gdb.execute(f"set {setting}")
    for _ in range(int(os.environ["MOMENTS"])):
        time.sleep(random.uniform(0.005, 0.03))
        freeze(pid)
        ours = our_stacks(pid)
        gdb.execute(f"attach {pid}", to_string=True)
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            comparison.compare_stack(ours[thread.ptid[1]], gdb_stack())
        gdb.execute("detach", to_string=True)
        os.kill(pid, signal.SIGCONT)

    with open(os.environ["RESULT"], "w") as result:
        for kind, count in sorted(comparison.counts.items()):
            print(f"{count:7}  {kind}", file=result)
            if kind.startswith("FAILED") or os.environ.get("EXAMPLES"):
                print(*comparison.examples.get(kind, [])[:int(os.environ.get("EXAMPLES", 3))], sep="\n\n",
                      file=result)
    counts = comparison.counts
    return int(any(kind.startswith("FAILED") for kind in counts) or not counts["frames"])


gdb.execute(f"quit {main()}")
