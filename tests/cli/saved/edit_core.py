#!/usr/bin/python3
"""edit_core.py FILE OLD NEW: replaces text in the notes of a 64-bit core."""
import struct
import sys
from pathlib import Path

PT_NOTE = 4


def main() -> None:
    path, old, new = Path(sys.argv[1]), sys.argv[2].encode(), sys.argv[3].encode()
    core = bytearray(path.read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", core, 32), struct.unpack_from("<H", core, 56)
    headers = [struct.unpack_from("<IIQQQQ", core, table + 56 * index) for index in range(count)]
    start, size = next((header[2], header[5]) for header in headers if header[0] == PT_NOTE)
    notes = core[start:start + size]
    if old not in notes or len(old) != len(new):
        sys.exit(f"cannot replace {old!r}")
    core[start:start + size] = notes.replace(old, new)
    path.write_bytes(core)


main()
