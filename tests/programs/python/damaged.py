"""Damages one of the interpreter's structures, and sleeps. It needs Python 3.11 or later, with the GIL.

usage: damaged.py DAMAGE
"""
import ctypes
import sys

libc = ctypes.PyDLL(None)
PREVIOUS, CODE = (48, 32) if sys.version_info < (3, 12) else (8, 0)
SECRET = "the-value-of-a-variable"


def word(address):
    return ctypes.c_uint64.from_address(address)


def damage_and_sleep():
    frame = word(id(sys._getframe(1)) + 24).value
    code = victim.__code__
    fields = range(id(code), id(code) + 160, 8)
    name_field = max(at for at in fields if word(at).value == id(code.co_qualname))
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_uint64
    state = ctypes.pythonapi.PyThreadState_Get()
    address, value = {
        "cycle": (frame + PREVIOUS, frame),
        "cut": (frame + PREVIOUS, 0),
        "wild-frame": (frame + PREVIOUS, 0xdead0000beef0000),
        "wild-code": (frame + CODE, 0x10),
        "not-code": (frame + CODE, id(SECRET)),
        "not-a-name": (name_field, id(libc)),
        "huge-table": (id(code.co_linetable) + 16, 1 << 62),
        "huge-name": (id(code.co_qualname) + 16, 1 << 62),
        "thread-cycle": (state + 8, state),
    }[sys.argv[1]]
    write, pause = libc.write, libc.pause
    word(address).value = value
    write(1, b"ready\n", 6), pause()


def victim():
    damage_and_sleep()


victim()
