"""Which requests are let in, and how the rows of concurrent ones are gathered into short batches."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from keras_s2s.limits import abandoned
from keras_s2s.server.limits import ServerSettings

Run = Callable[[Sequence[Any]], list[Any]]
Observer = Callable[[int], None]
# The work that a batch may hold for each of its places: a sentence of about 8 tokens, at a beam of 5.
_WORK_PER_SENTENCE, _USUAL_BATCH_SIZE = 128, 32
# A body up to the first size is planned in a few milliseconds, and up to the second in under a second.
_SMALL_BODY_BYTES, _MIDDLING_BODY_BYTES = 4096, 32_768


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
        self, workers: int, batch_size: int, batch_work: int, wait_seconds: float, observe: Observer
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


class Plan(NamedTuple):
    """A request that has been checked, as work for the model."""

    texts: int  # what it counts for in the queue
    run: Run
    rows: Sequence[Any]
    costs: Sequence[int]  # the work of each row
    reply: Callable[[list[Any]], dict[str, Any]]  # from the answer to each row


class Scheduler:
    """Keeps the workers free for short batches: all that is slow has threads of its own.

    Args:
        workers: How many batches run side by side.
        settings: The sizes of the batches and of the queue.
        observe: Is told the size of each batch.
    """

    def __init__(self, workers: int, settings: ServerSettings, observe: Observer) -> None:
        self._capacity = settings.max_queue
        self._batch_work = _WORK_PER_SENTENCE * max(settings.batch_size, _USUAL_BATCH_SIZE)
        wait_seconds = settings.batch_wait_ms / 1000
        self._short = Batcher(workers, settings.batch_size, self._batch_work, wait_seconds, observe)
        # A search cannot be interrupted, so a row that outweighs a whole batch must not hold a worker.
        self._long = Batcher(max(1, workers // 2), 1, self._batch_work, 0, observe)
        # One for middling bodies, and one for large ones.
        self._text_threads = [ThreadPoolExecutor(1, "keras-s2s-text") for _ in range(2)]
        self.unanswered = 0  # texts

    @property
    def is_searching(self) -> bool:
        """Whether the model is at work, perhaps for a request that has been abandoned."""
        return bool(self._short.unanswered or self._long.unanswered)

    async def on_text(self, body_bytes: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function whose time grows with a request's body, without holding up the event loop.

        If the caller is cancelled, the function ends at its next `stop_if_abandoned`.
        """
        if body_bytes <= _SMALL_BODY_BYTES:
            return function(*arguments)
        thread = self._text_threads[body_bytes > _MIDDLING_BODY_BYTES]
        context, gone = contextvars.copy_context(), threading.Event()
        context.run(abandoned.set, gone)
        try:
            return await asyncio.wrap_future(thread.submit(context.run, function, *arguments))
        finally:
            gone.set()

    async def run(self, plan: Plan) -> list[Any]:
        """The answer to each row."""
        # A request may take half of the room that is left, so large ones cannot shut out a small one.
        # An idle server takes any, since trying again later could not help.
        if self.unanswered and 2 * plan.texts - 1 > self._capacity - self.unanswered:
            message = (
                f"the queue of {self._capacity} texts has no room for {plan.texts} more; try again later"
            )
            raise HTTPException(503, message)
        self.unanswered += plan.texts
        try:
            answers: dict[int, Any] = {}
            for batcher, is_long in ((self._short, False), (self._long, True)):
                part = [i for i, cost in enumerate(plan.costs) if (cost > self._batch_work) == is_long]
                rows, costs = ([column[i] for i in part] for column in (plan.rows, plan.costs))
                answers.update(zip(part, await batcher.submit(plan.run, rows, costs), strict=True))
            return [answers[index] for index in range(len(plan.rows))]
        finally:
            self.unanswered -= plan.texts
