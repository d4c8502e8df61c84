"""Answering together the requests that arrived while the model was busy."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

MOST_IN_BATCH = 256  # rows, unless one request has more
MOST_WAITING = 512  # requests
LULL = 0.001  # seconds without a new request, after which no more are awaited


class BusyError(Exception):
    """Too many requests are waiting."""


class Batcher:
    """`answer` gives an answer for each row.

    A batch has a fixed cost, so it waits while as many clients as came last time are still arriving. A lone
    client's request goes at once.
    """

    def __init__(self, answer: Callable[[list[Any]], list[Any]]) -> None:
        self._answer = answer
        self._waiting: deque[tuple[list[Any], asyncio.Future]] = deque()
        self._thread = ThreadPoolExecutor(1)  # so that the server goes on reading requests meanwhile
        self._worker: asyncio.Task | None = None
        self._clients = 1  # as many as were seen at once during the last batch

    async def __call__(self, rows: list[Any]) -> list[Any]:
        if len(self._waiting) >= MOST_WAITING:
            raise BusyError
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((rows, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await future

    async def _work(self) -> None:
        while self._waiting:
            arrived = 0
            while arrived < (arrived := len(self._waiting)) < min(self._clients, MOST_IN_BATCH):
                await asyncio.sleep(LULL)
            batch = [self._waiting.popleft()]
            room = MOST_IN_BATCH - len(batch[0][0])
            while self._waiting and (room := room - len(self._waiting[0][0])) >= 0:
                batch.append(self._waiting.popleft())
            await self._settle(batch)
            self._clients = len(batch) + len(self._waiting)

    async def _settle(self, batch: list[tuple[list[Any], asyncio.Future]]) -> None:
        rows = [row for some, _ in batch for row in some]
        try:
            answers = iter(await asyncio.get_running_loop().run_in_executor(self._thread, self._answer, rows))
        except Exception as error:  # it belongs to one request, and must not fail the others
            if len(batch) > 1:
                for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                    await self._settle(half)
            elif not batch[0][1].done():
                batch[0][1].set_exception(error)
            return
        for some, future in batch:
            own = [next(answers) for _ in some]
            if not future.done():  # its client may have left
                future.set_result(own)
