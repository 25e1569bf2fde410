import asyncio
import threading

from hypothesis import given
from hypothesis import strategies as st

from keras_s2s.server.scheduler import Batcher
from tests.server.harness import PATIENCE


def answers(requests, **settings):
    """`requests` are (function, rows), perhaps with the rows' costs, and all arrive together."""
    batcher = Batcher(
        **{"workers": 1, "batch_size": 4, "batch_work": 100, "wait_seconds": 0, "observe": lambda size: None}
        | settings
    )

    def submit(run, rows, costs=None):
        return batcher.submit(run, rows, costs or [1] * len(rows))

    async def gather():
        return await asyncio.gather(*(submit(*one) for one in requests), return_exceptions=True)

    return asyncio.run(gather()), batcher


def batches_of(*requests):
    """The batches that are run, in order, where each row is its own cost."""
    batches = []

    def record(rows):
        batches.append(rows)
        return rows

    assert answers([(record, rows, rows) for rows in requests])[0] == list(requests)
    return batches


def doubled(rows):
    return [2 * row for row in rows]


def inverted(rows):
    return [1 / row for row in rows]


def test_concurrent_requests_share_full_batches():
    sizes = []
    answers([(doubled, [number]) for number in range(10)], observe=sizes.append)
    assert sizes == [4, 4, 2]


@given(st.lists(st.lists(st.integers(1, 150), max_size=9), max_size=5))
def test_no_batch_of_several_rows_is_past_its_work_even_when_padded(requests):
    assert all(len(batch) == 1 or len(batch) * max(batch) <= 100 for batch in batches_of(*requests))


def test_a_small_request_passes_any_number_of_large_ones():
    assert batches_of(*[[90, 90]] * 20, [60])[0] == [60]


def test_small_requests_leave_every_other_turn_to_a_large_one():
    assert batches_of([90, 90], *[[60]] * 4) == [[60], [90], [60], [90], [60], [60]]


def test_the_rest_of_a_request_that_has_failed_is_not_run():
    sizes = []
    _, batcher = answers([(inverted, [0] * 40)], observe=sizes.append)
    assert (sizes, batcher.unanswered) == ([4], 0)


def test_one_request_is_shared_among_the_workers():
    together = threading.Barrier(2)

    def meet(rows):
        together.wait(PATIENCE)
        return rows

    assert answers([(meet, [1, 2, 3, 4])], workers=2)[0] == [[1, 2, 3, 4]]


@given(
    st.lists(st.tuples(st.sampled_from([doubled, inverted]), st.lists(st.integers(-5, 5), max_size=9))),
    st.integers(1, 3),
)
def test_each_request_gets_what_it_would_alone_even_when_a_neighbour_fails(requests, workers):
    results, _ = answers(requests, workers=workers)
    for (function, rows), result in zip(requests, results, strict=True):
        if function is inverted and 0 in rows:
            assert isinstance(result, ZeroDivisionError)
        else:
            assert result == function(rows)


def test_a_failed_batch_gives_its_room_back():
    _, batcher = answers([(inverted, [1]), (inverted, [0]), (inverted, [2])])
    assert batcher.unanswered == 0


def test_a_cancelled_request_does_not_disturb_its_batch():
    async def scenario():
        batcher = Batcher(1, 4, 10, 0, lambda size: None)
        gone, kept = (asyncio.create_task(batcher.submit(doubled, [number], [1])) for number in (1, 2))
        await asyncio.sleep(0)
        gone.cancel()
        return await asyncio.wait_for(kept, PATIENCE)

    assert asyncio.run(scenario()) == [4]
