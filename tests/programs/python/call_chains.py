"""Runs three chains of calls in turn, so that a stack which mixes or skips links is known to be false.

usage: call_chains.py LOOPS_IN_A_LEAF DEPTH IDLE_THREADS
"""
import sys
import threading

LOOPS, DEPTH, IDLE_THREADS = map(int, sys.argv[1:])


def plain_3():
    for _ in range(LOOPS):
        pass


def plain_2():
    plain_3()


def plain_1():
    plain_2()


def through_c_3():
    for _ in range(LOOPS):
        pass


def through_c_2(item):
    through_c_3()
    return item


def through_c_1():
    max([0], key=through_c_2)


def generator_4():
    for _ in range(LOOPS):
        pass


def generator_3():
    yield generator_4()


def generator_2():
    yield from generator_3()


def generator_1():
    for _ in generator_2():
        pass


def take_turns():
    print("ready", flush=True)
    while True:
        plain_1()
        through_c_1()
        generator_1()


def descend(depth, then):
    if depth:
        descend(depth - 1, then)
    else:
        then()


for _ in range(IDLE_THREADS):
    threading.Thread(target=descend, args=(20, threading.Event().wait), daemon=True).start()
descend(DEPTH, take_turns)
