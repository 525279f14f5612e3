"""Puts threads to sleep in many kinds of frame, and writes Python's view of their stacks to ./expected."""
import asyncio
import ctypes
import sys
import threading
import time

SECRET = "the-value-of-a-variable"


def rest(secret=SECRET):
    time.sleep(1000)


class Shop:
    class Cart:
        def total(self):
            return sum(rest()
                       for _ in range(1))


def größe_计算():
    for _ in range(1):
        try:
            raise KeyError
        except KeyError:
            (lambda: rest())()


def sort_in_libc():
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda left, right: rest())
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), ctypes.c_size_t(2), ctypes.c_size_t(4), compare)


async def inner():
    rest()


async def outer():
    await inner()


class Constructed:
    def __init__(self, waits):
        if waits:
            rest()


def construct():
    for turn in range(200):
        Constructed(turn == 199)


def far_down():
    source = "def long_function():\n" + "    x = [1, 2]\n" * 300 + "\n" * 400 + "    rest()\nlong_function()"
    exec(compile(source, "<generated>", "exec"), {"rest": rest})


def recurse(depth):
    recurse(depth - 1) if depth else rest()


def describe(thread):
    frame = sys._current_frames()[thread.ident]
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        yield f"{thread.name}|{name}|{code.co_filename}:{frame.f_lineno}\n"
        frame = frame.f_back


def is_resting(thread):
    with open(f"/proc/self/task/{thread.native_id}/stat") as stat:
        return "|rest|" in next(describe(thread)) and stat.read().rsplit(") ")[-1][0] == "S"


work = {"method": Shop.Cart().total, "ünï 线程": größe_计算, "callback": sort_in_libc, "constructor": construct,
        "coroutine": lambda: asyncio.run(outer()), "a name that is longer than the kernel's": far_down,
        "recursion": lambda: recurse(500)}
threading.stack_size(1 << 20)
threads = [threading.Thread(target=target, name=name, daemon=True) for name, target in work.items()]
vars(threads[0])
for thread in threads:
    thread.start()
while not all(map(is_resting, threads)):
    time.sleep(0.01)
with open("expected", "w", encoding="utf-8") as expected:
    for thread in threads:
        expected.writelines(describe(thread))
print("ready", flush=True)
time.sleep(1000)
