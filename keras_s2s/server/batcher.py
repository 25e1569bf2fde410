"""Gathering the rows of concurrent requests into batches."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

Run = Callable[[Sequence[Any]], list[Any]]


class Overloaded(Exception):
    """There is no room for a request now. There may be soon."""


@dataclass(eq=False)
class _Job:
    """One request. Its rows may be spread over several batches."""

    run: Run
    rows: Sequence[Any]
    done: "asyncio.Future[list[Any]]"
    taken: int = 0
    answers: dict[int, Any] = field(default_factory=dict)


_Batch = dict[_Job, range]


class Batcher:
    """First come, first served. Only `run` leaves the event loop's thread, so nothing needs a lock."""

    def __init__(
        self,
        workers: int,
        batch_size: int,
        capacity: int,
        wait_seconds: float = 0.0,
        observe: Callable[[int], None] = lambda size: None,
    ) -> None:
        self._workers, self._batch_size, self._capacity = workers, batch_size, capacity
        self._wait_seconds, self._observe = wait_seconds, observe
        self._threads = ThreadPoolExecutor(workers, "keras-s2s-server")
        self._lanes: set[asyncio.Task[None]] = set()
        self._waiting: deque[_Job] = deque()
        self.unanswered = 0  # rows, waiting or running

    async def submit(self, run: Run, rows: Sequence[Any]) -> list[Any]:
        """`run(rows)`, in batches shared with other callers of the same `run`."""
        if not rows:
            return []
        # An idle server takes any request, since trying again later could not help.
        if self.unanswered and self.unanswered + len(rows) > self._capacity:
            raise Overloaded(f"the queue of {self._capacity} texts is full")
        job = _Job(run, rows, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self.unanswered += len(rows)
        for _ in range(min(len(rows), self._workers - len(self._lanes))):
            self._lanes.add(asyncio.create_task(self._work()))
        return await job.done

    async def _work(self) -> None:
        try:
            while self._waiting:
                if self.unanswered < self._workers * self._batch_size:
                    await asyncio.sleep(self._wait_seconds)
                if batch := self._take():
                    await self._answer(batch)
        finally:
            # Not a callback, which would run a moment later: a request in between would find no lane free.
            self._lanes -= {asyncio.current_task()}

    def _take(self) -> _Batch:
        """Rows of the oldest request's kind, and no more than one worker's share, so that all keep busy."""
        room = min(self._batch_size, -(-self.unanswered // self._workers))
        batch: _Batch = {}
        for job in self._waiting:
            if not room:
                break
            if job.run == self._waiting[0].run:
                batch[job] = part = range(job.taken, min(job.taken + room, len(job.rows)))
                job.taken, room = part.stop, room - len(part)
        for job in batch:
            if job.taken == len(job.rows):
                self._waiting.remove(job)
        return batch

    async def _answer(self, batch: _Batch) -> None:
        rows = [job.rows[index] for job, part in batch.items() for index in part]
        first = next(iter(batch))
        self._observe(len(rows))
        try:
            answers = iter(await asyncio.get_running_loop().run_in_executor(self._threads, first.run, rows))
        except Exception as error:
            if len(batch) > 1:
                # Only the request at fault may fail.
                for job, part in batch.items():
                    await self._answer({job: part})
                return
            if not first.done.done():
                first.done.set_exception(error)
        else:
            for job, part in batch.items():
                job.answers.update(zip(part, answers, strict=False))
                if len(job.answers) == len(job.rows) and not job.done.done():
                    job.done.set_result([job.answers[index] for index in range(len(job.rows))])
        self.unanswered -= len(rows)
