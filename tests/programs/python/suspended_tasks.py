"""Leaves 300 asyncio tasks waiting for an event, and one inside an asynchronous generator."""
import asyncio


async def lines():
    while True:
        yield await asyncio.sleep(1000)


async def follow():
    async for _ in lines():
        pass


async def fetch(event):
    await event.wait()


async def handle(event):
    await fetch(event)


async def main():
    event = asyncio.Event()
    tasks = [asyncio.create_task(handle(event)) for _ in range(300)]
    tasks.append(asyncio.create_task(follow(), name="feed"))
    await asyncio.sleep(0)
    print("ready", flush=True)
    await asyncio.gather(*tasks)


asyncio.run(main())
