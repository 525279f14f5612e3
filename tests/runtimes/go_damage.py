#!/usr/bin/env python3
"""go_damage.py PID ALLGS SEED: writes random words over the goroutines of a stopped 64-bit test program.

ALLGS is the address of runtime.allgs, in hexadecimal."""
import os
import random
import struct
import sys

memory = os.open(f"/proc/{sys.argv[1]}/mem", os.O_RDWR)
random.seed(sys.argv[3])


def read(address, count=1):
    return struct.unpack(f"{count}Q", os.pread(memory, 8 * count, address))


def spoil(address, near):
    wild, in_program = random.getrandbits(64), random.getrandbits(23)
    value = random.choice([0, 1, 2**63, 2**64 - 8, near, near + 8, wild, in_program])
    os.pwrite(memory, struct.pack("Q", value), address)


array, length = read(int(sys.argv[2], 16), 2)
goroutines = read(array, length)
for index in random.sample(range(1, length // 2 - 1), 600):
    g = goroutines[index]
    sp = read(g + 56)[0]
    spoil(random.choice([array + 8 * index, g + 8 * random.randrange(40), sp + 8 * random.randrange(30)]), sp)
