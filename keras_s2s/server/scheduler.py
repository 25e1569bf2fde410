"""Which requests are let in, and on which threads their rows run."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from keras_s2s.server.batcher import Batcher, Run
from keras_s2s.server.settings import ServerSettings

# The work that a batch may hold for each of its places: a sentence of about 8 tokens, at a beam of 5.
_WORK_PER_SENTENCE, _USUAL_BATCH_SIZE = 128, 32
# A body up to this size is planned in a few milliseconds.
_SMALL_BODY_BYTES = 4096


class Overloaded(Exception):
    """There is no room for a request now. There may be soon."""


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

    def __init__(self, workers: int, settings: ServerSettings, observe: Callable[[int], None]) -> None:
        self._capacity = settings.max_queue
        self._batch_work = _WORK_PER_SENTENCE * max(settings.batch_size, _USUAL_BATCH_SIZE)
        wait_seconds = settings.batch_wait_ms / 1000
        self._short = Batcher(workers, settings.batch_size, self._batch_work, wait_seconds, observe)
        # A search cannot be interrupted, so a row that outweighs a whole batch must not hold a worker.
        self._long = Batcher(max(1, workers // 2), 1, self._batch_work, 0, observe)
        self._text_thread = ThreadPoolExecutor(1, "keras-s2s-text")
        self.unanswered = 0  # texts

    @property
    def is_searching(self) -> bool:
        """Whether the model is at work, perhaps for a request that has been abandoned."""
        return bool(self._short.unanswered or self._long.unanswered)

    async def on_text(self, body_bytes: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function whose time grows with a request's body, without holding up the event loop."""
        if body_bytes <= _SMALL_BODY_BYTES:
            return function(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self._text_thread, function, *arguments)

    async def run(self, plan: Plan) -> list[Any]:
        """The answer to each row."""
        # A request may take half of the room that is left, so large ones cannot shut out a small one.
        # An idle server takes any, since trying again later could not help.
        if self.unanswered and 2 * plan.texts - 1 > self._capacity - self.unanswered:
            raise Overloaded(f"the queue of {self._capacity} texts has no room for {plan.texts} more")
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
