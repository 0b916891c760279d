import asyncio
import statistics
import time

from server import Server

RATE = 100


async def main():
    server, latencies = Server(), []
    for _ in range(600):
        start = time.perf_counter()
        await server.answer()
        latencies.append(time.perf_counter() - start)
        await asyncio.sleep(1 / RATE - latencies[-1])
    print(f"p95 at {RATE} requests a second: {statistics.quantiles(latencies, n=20)[-1] * 1e3:.1f} ms")


asyncio.run(main())
