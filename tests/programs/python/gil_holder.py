"""One thread sleeps in a C function that keeps the GIL, and two others wait for it."""
import ctypes
import threading

spinning = set()


def wants_gil():
    while True:
        spinning.add(threading.get_ident())


def keeps_gil():
    libc = ctypes.PyDLL(None)
    while len(spinning) < 2:
        pass
    libc.write(1, b"ready\n", 6), libc.pause()


threading.Thread(target=keeps_gil, name="holder").start()
threading.Thread(target=wants_gil, name="waiter").start()
wants_gil()
