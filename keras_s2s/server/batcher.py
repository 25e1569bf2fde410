"""Gathering the rows of concurrent requests into short batches."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

Run = Callable[[Sequence[Any]], list[Any]]


@dataclass(eq=False)
class _Job:
    """One request. Its rows may be spread over several batches."""

    run: Run
    rows: Sequence[Any]
    costs: Sequence[int]
    done: "asyncio.Future[list[Any]]"
    answers: dict[int, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Taken from the end, so that rows of like cost meet in a batch.
        self.waiting = sorted(range(len(self.rows)), key=self.costs.__getitem__)
        self.work_left = sum(self.costs)


_Batch = dict[_Job, list[int]]


class Batcher:
    """Runs rows on threads. Batches go in turn to the request with the least work left and to the oldest.

    So a small request does not wait for a large one, and a stream of small ones cannot hold up a large one.
    Only `run` leaves the event loop's thread, so nothing needs a lock.

    Args:
        workers: How many batches run side by side.
        batch_size: The most rows in a batch.
        batch_work: The most work in a batch of several rows.
        wait_seconds: How long a batch that is not full waits for more rows.
        observe: Is told the size of each batch.
    """

    def __init__(
        self,
        workers: int,
        batch_size: int,
        batch_work: int,
        wait_seconds: float = 0.0,
        observe: Callable[[int], None] = lambda size: None,
    ) -> None:
        self._workers, self._batch_size, self._batch_work = workers, batch_size, batch_work
        self._wait_seconds, self._observe = wait_seconds, observe
        self._threads = ThreadPoolExecutor(workers, "keras-s2s-server")
        self._lanes: set[asyncio.Task[None]] = set()
        self._waiting: list[_Job] = []  # oldest first
        self._oldest_was_passed = False
        self.unanswered = 0  # rows, waiting or running

    async def submit(self, run: Run, rows: Sequence[Any], costs: Sequence[int]) -> list[Any]:
        """`run(rows)`, in batches shared with other callers of the same `run`.

        If the caller is cancelled, or a batch of its rows fails, those that have not started never do.
        """
        if not rows:
            return []
        job = _Job(run, rows, costs, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self.unanswered += len(rows)
        for _ in range(min(len(rows), self._workers - len(self._lanes))):
            self._lanes.add(asyncio.create_task(self._work()))
        try:
            return await job.done
        finally:
            self._drop(job)

    def _drop(self, job: _Job) -> None:
        if job.waiting:
            self._waiting.remove(job)
            self.unanswered -= len(job.waiting)
            job.waiting.clear()

    async def _work(self) -> None:
        try:
            while self._waiting:
                if self.unanswered < self._workers * self._batch_size:
                    await asyncio.sleep(self._wait_seconds)
                if self._waiting:
                    await self._answer(self._take())
        finally:
            # Not a callback, which would run a moment later: a request in between would find no lane free.
            self._lanes -= {asyncio.current_task()}

    def _take(self) -> _Batch:
        """Rows of the request whose turn it is, then of others of its kind that fit."""
        oldest = self._waiting[0]
        first = oldest if self._oldest_was_passed else min(self._waiting, key=lambda job: job.work_left)
        self._oldest_was_passed = first is not oldest
        # No more than one worker's share, so that all keep busy.
        room = min(self._batch_size, -(-self.unanswered // self._workers))
        batch: _Batch = {}
        count = dearest = 0
        for job in (first, *self._waiting):
            while job.waiting and job.run == first.run and count < room:
                cost = job.costs[job.waiting[-1]]
                # Rows are padded alike, so each may cost as much as the dearest.
                if count and (count + 1) * max(dearest, cost) > self._batch_work:
                    break
                batch.setdefault(job, []).append(job.waiting.pop())
                job.work_left -= cost
                count, dearest = count + 1, max(dearest, cost)
        self._waiting = [job for job in self._waiting if job.waiting]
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
            self._drop(first)
            if not first.done.done():
                first.done.set_exception(error)
        else:
            for job, part in batch.items():
                job.answers.update(zip(part, answers, strict=False))
                if len(job.answers) == len(job.rows) and not job.done.done():
                    job.done.set_result([job.answers[index] for index in range(len(job.rows))])
        self.unanswered -= len(rows)
