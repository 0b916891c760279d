"""A stand-in for a model server, with one worker. Await `Server().answer()` for each request."""

import asyncio


class Server:
    def __init__(self):
        self._worker, self._answered = asyncio.Lock(), 0

    async def answer(self):
        async with self._worker:
            self._answered += 1
            await asyncio.sleep(0.002 if self._answered % 250 else 0.4)  # now and then it compacts its cache
