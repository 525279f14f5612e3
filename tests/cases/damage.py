#!/usr/bin/python3
"""damage.py FILE SEED: writes FILE with a few random bytes of its DWARF changed to standard output."""
import random
import re
import subprocess
import sys
from pathlib import Path

random.seed(sys.argv[2])
content = bytearray(Path(sys.argv[1]).read_bytes())
table = subprocess.check_output(["readelf", "-SW", sys.argv[1]], text=True, stderr=subprocess.DEVNULL)
sections = re.findall(r"\.debug_(?:info|loclists|rnglists|line) +PROGBITS +\w+ (\w+) (\w+)", table)
for _ in range(random.randint(1, 8)):
    start, size = (int(number, 16) for number in random.choice(sections))
    content[start + random.randrange(size)] = random.randrange(256)
sys.stdout.buffer.write(content)
