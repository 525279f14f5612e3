"""Works without end in numpy, in asyncio's streams or in a pool of threads. Most of it is under `mostly`.

usage: real_work.py numpy|asyncio|pool
"""
import asyncio
import concurrent.futures
import difflib
import sys


def with_numpy():
    import numpy

    def mostly(numbers):
        return numpy.sort(numbers)

    numbers = numpy.random.rand(1000000)
    print("ready", flush=True)
    while True:
        mostly(numbers)
        numbers.sum()


def with_asyncio():
    def mostly(line):
        return difflib.SequenceMatcher(None, line, line[::-1]).ratio()

    async def serve(reader, writer):
        while True:
            writer.write(b"%f\n" % mostly(await reader.readline()))

    async def ask():
        reader, writer = await asyncio.open_unix_connection("socket")
        while True:
            writer.write(b"a line of some words " * 9 + b"\n")
            await reader.readline()

    async def main():
        await asyncio.start_unix_server(serve, "socket")
        print("ready", flush=True)
        await asyncio.gather(*(ask() for _ in range(10)))

    asyncio.run(main())


def with_pool():
    def mostly(source):
        return sorted(source.split() * 300, key=lambda word: word.lower())

    print("ready", flush=True)
    with open(__file__) as own, concurrent.futures.ThreadPoolExecutor(4) as pool:
        sources = [own.read()] * 20
        while True:
            list(pool.map(mostly, sources))


globals()["with_" + sys.argv[1]]()
