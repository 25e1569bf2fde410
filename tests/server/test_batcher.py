import asyncio
import threading

from hypothesis import given
from hypothesis import strategies as st

from keras_s2s.server.batcher import Batcher
from tests.server.harness import PATIENCE


def answers(requests, **settings):
    """`requests` are (function, rows), and all arrive together."""
    batcher = Batcher(**{"workers": 1, "batch_size": 4, "capacity": 1000} | settings)

    async def gather():
        return await asyncio.gather(*(batcher.submit(*one) for one in requests), return_exceptions=True)

    return asyncio.run(gather()), batcher


def doubled(rows):
    return [2 * row for row in rows]


def inverted(rows):
    return [1 / row for row in rows]


def test_concurrent_requests_share_full_batches():
    sizes = []
    answers([(doubled, [number]) for number in range(10)], observe=sizes.append)
    assert sizes == [4, 4, 2]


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
        batcher = Batcher(1, 4, 10)
        gone, kept = (asyncio.create_task(batcher.submit(doubled, [number])) for number in (1, 2))
        await asyncio.sleep(0)
        gone.cancel()
        return await asyncio.wait_for(kept, PATIENCE)

    assert asyncio.run(scenario()) == [4]
