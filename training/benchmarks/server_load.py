"""`keras-s2s serve` under load, against `keras-s2s translate` on the same model.

    python -m training.benchmarks.server_load MODEL SENTENCES [--seconds 10] [--rounds 2]
    python -m training.benchmarks.server_load MODEL SENTENCES --heavy-only

Clients send one sentence a request, every tenth request is malformed, and every answer is compared with the
command line's. Then more clients than the queue holds send at once, several times over. Last, one client
sends the heaviest requests that the server accepts while another waits for single sentences; --heavy-only
runs just that. The exit status is 1 if a promise is broken. Memory and CPU time are read from the server's
metrics, which have them on Linux only.
"""

import argparse
import asyncio
import contextlib
import http.client
import itertools
import json
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from keras_s2s.corpora.files.lines import read_lines
from keras_s2s.limits import available_cores
from training.benchmarks.heavy_requests import PREDICT, Request, heaviest, ordinary, past_the_limit

COMMAND = [sys.executable, "-m", "keras_s2s"]
MALFORMED = [b'{"instances": ["a"', b'{"instances": [7]}', b'{"inputs": ["a"], "signature_name": "none"}']
MALFORMED_EVERY = 10
# Past the default queue of 1,024 texts, with few enough connections for a default limit on open files.
FLOOD_CLIENTS, FLOOD_TEXTS, FLOODS = 128, 16, 4
BACK_OFF_SECONDS = 0.1
FLAT_MEMORY = 1.1
LONGEST_WAIT_SECONDS = 2


class Exchange(NamedTuple):
    request: bytes
    wanted: list[str] | None  # None for a malformed request


@dataclass
class Tally:
    seconds: float = 0.0
    sentences: int = 0
    wrong: int = 0
    statuses: Counter[int] = field(default_factory=Counter)
    latencies: list[float] = field(default_factory=list)

    def record(self, exchange: Exchange, status: int, reply: dict[str, Any], seconds: float) -> None:
        self.statuses[status] += 1
        if exchange.wanted is not None and status == 200:
            self.sentences += len(exchange.wanted)
            self.wrong += reply != {"predictions": exchange.wanted}
            self.latencies.append(seconds)
        else:
            self.wrong += status != (400 if exchange.wanted is None else 503) or "error" not in reply


def exchanges(sentences: list[str], wanted: list[str], texts: int) -> Iterator[Exchange]:
    def post(body: bytes) -> bytes:
        head = b"POST /v1/models/translator:predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
        return head % len(body) + body

    prepared, malformed = [], itertools.cycle(MALFORMED)
    for number, start in enumerate(range(0, len(sentences), texts)):
        if number % (MALFORMED_EVERY - 1) == 0:
            prepared.append(Exchange(post(next(malformed)), None))
        body = json.dumps({"instances": sentences[start : start + texts]}).encode()
        prepared.append(Exchange(post(body), wanted[start : start + texts]))
    return itertools.cycle(prepared)


async def load(port: int, work: Iterator[Exchange], clients: int, seconds: float) -> Tally:
    """HTTP is written by hand: a client library would take much of the CPU that it shares with the server."""
    tally, started = Tally(), time.perf_counter()

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (asked := time.perf_counter()) < started + seconds:
            exchange = next(work)
            writer.write(exchange.request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = int(head.lower().partition(b"content-length:")[2].split()[0])
            status, reply = int(head.split()[1]), json.loads(await reader.readexactly(length))
            tally.record(exchange, status, reply, time.perf_counter() - asked)
            if status == 503:
                await asyncio.sleep(BACK_OFF_SECONDS)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    tally.seconds = time.perf_counter() - started
    return tally


def command_line(model: Path, sentences: list[str]) -> tuple[list[str], float]:
    """Its translations of a file, and the seconds it took."""
    with tempfile.TemporaryFile() as file:
        file.write("".join(f"{sentence}\n" for sentence in sentences).encode())
        file.seek(0)
        started = time.perf_counter()
        output = subprocess.check_output([*COMMAND, "translate", model], stdin=file)
        return output.decode().split("\n")[:-1], time.perf_counter() - started


def batch_throughput(model: Path, sentences: list[str]) -> tuple[list[str], float]:
    """The translations, and sentences a second without the start-up, which the server does not pay either."""
    start_up = command_line(model, sentences[:1])[1]
    translations, seconds = command_line(model, 2 * sentences)
    return translations[: len(sentences)], 2 * len(sentences) / (seconds - start_up)


@contextlib.contextmanager
def server(model: Path, threads: int) -> Iterator[int]:
    with (
        tempfile.NamedTemporaryFile("r") as log,
        subprocess.Popen(
            [*COMMAND, "serve", model, "--port", "0", "--threads", str(threads)], stderr=log
        ) as process,
    ):
        try:
            while not (address := re.search(r":(\d+)/\n", Path(log.name).read_text())):
                if process.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.05)
            yield int(address[1])
        finally:
            process.terminate()


@contextlib.contextmanager
def sent(port: int, request: Request) -> Iterator[http.client.HTTPConnection]:
    """A connection with the request on it. Leaving the block hangs up."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", request.path, request.body)
        yield connection


def timed(port: int, request: Request) -> tuple[int, float]:
    """The reply's status, and the seconds until it came."""
    started = time.perf_counter()
    with sent(port, request) as connection:
        return connection.getresponse().status, time.perf_counter() - started


def metric(port: int, name: str) -> float:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        found = re.search(rf"\n{name} (\S+)", connection.getresponse().read().decode())
    return float(found[1]) if found else float("nan")


def seconds_until_idle(port: int) -> float:
    started, before = time.perf_counter(), -1.0
    while (now := metric(port, "process_cpu_seconds_total")) > before + 0.02:
        before = now
        time.sleep(0.25)
    return time.perf_counter() - started


def report(phase: str, tally: Tally, memory: float) -> None:
    cuts = statistics.quantiles(tally.latencies, n=100)
    statuses = ", ".join(f"{count:,} × {status}" for status, count in sorted(tally.statuses.items()))
    figures = (f"{one:,.0f}" for one in (tally.sentences / tally.seconds, 1000 * cuts[49], 1000 * cuts[98]))
    print(f"| {phase} | {' | '.join(figures)} | {statuses} | {tally.wrong} | {memory:.0f} |", flush=True)


def beside_heavy_requests(arguments: argparse.Namespace, sentences: list[str]) -> dict[str, bool]:
    print("| Heavy request | Sentences beside it | Median ms | Longest ms | Idle after hanging up, s |")
    print("|" + " --- |" * 5)
    singles = (
        Request(PREDICT, json.dumps({"instances": [one]}).encode()) for one in itertools.cycle(sentences)
    )
    requests, longest, all_answered = heaviest(arguments.model, sentences), 0.0, True
    with server(arguments.model, arguments.threads) as port:
        for name, request in requests.items():
            with sent(port, request) as heavy:
                replies, end = [timed(port, next(singles))], time.perf_counter() + arguments.seconds / 2
                while (
                    not (is_over := select.select([heavy.sock], [], [], 0.02)[0])
                    and time.perf_counter() < end
                ):
                    replies.append(timed(port, next(singles)))
                statuses, waits = zip(*replies, strict=True)
                all_answered &= {*statuses, heavy.getresponse().status if is_over else 200} == {200}
            longest = max(longest, *waits)
            figures = f"{len(waits)} | {1000 * statistics.median(waits):,.0f} | {1000 * max(waits):,.0f}"
            print(f"| {name} | {figures} | {seconds_until_idle(port):.1f} |", flush=True)
        status, seconds = timed(port, past_the_limit(sentences))
        usual = [timed(port, request)[0] for request in ordinary(sentences)]
    return {
        f"a sentence beside them waits under {LONGEST_WAIT_SECONDS} s ({longest:.2f})": longest
        < LONGEST_WAIT_SECONDS,
        "none of those is refused": all_answered,
        f"256 long texts with 32 terms each are refused ({1000 * seconds:.0f} ms)": status == 400,
        "256 ordinary sentences are answered, plain and with three terms each": set(usual) == {200},
    }


def under_load(arguments: argparse.Namespace, sentences: list[str]) -> dict[str, bool]:
    print("| Phase | Sentences/s | Median ms | 99% ms | Replies | Wrong | Server MB |" + "\n|" + " --- |" * 7)
    with server(arguments.model, arguments.threads) as port:

        def phase(name: str, clients: int, texts: int, seconds: float) -> tuple[Tally, float]:
            tally = asyncio.run(load(port, exchanges(sentences, wanted, texts), clients, seconds))
            report(name, tally, memory := metric(port, "process_resident_memory_bytes") / 1e6)
            return tally, memory

        steady, ratios = [], []
        # The two take turns, so that a change in the machine's speed reaches both.
        for _ in range(arguments.rounds):
            wanted, batch_rate = batch_throughput(arguments.model, sentences)
            print(f"| command line | {batch_rate:,.0f} | | | | | |", flush=True)
            steady.append(phase(f"{arguments.clients} clients", arguments.clients, 1, arguments.seconds)[0])
            ratios.append(steady[-1].sentences / steady[-1].seconds / batch_rate)
        floods, memory = zip(
            *(phase("overload", FLOOD_CLIENTS, FLOOD_TEXTS, arguments.seconds / 4) for _ in range(FLOODS)),
            strict=True,
        )
        steady.append(phase("after overload", arguments.clients, 1, arguments.seconds / 2)[0])
        steady.append(phase("1 client", 1, 1, arguments.seconds / 4)[0])

    ratio = statistics.mean(ratios)
    return {
        f"at least half of the command line's throughput ({ratio:.2f})": ratio >= 0.5,
        "every reply right": not any(tally.wrong for tally in (*steady, *floods)),
        "503 in each overload": all(tally.statuses[503] for tally in floods),
        "no 503 before or after": not any(tally.statuses[503] for tally in steady),
        f"memory flat ({memory[0]:.0f} to {memory[-1]:.0f} MB)": memory[-1] <= FLAT_MEMORY * memory[0],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("sentences", type=Path, help="one a line, plain or gzipped")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=10, help="of each round; a heavy request gets half")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--threads", type=int, default=available_cores(), help="of the server")
    parser.add_argument("--heavy-only", action="store_true")
    arguments = parser.parse_args()
    sentences = list(read_lines(arguments.sentences))

    promises: dict[str, bool] = {}
    if not arguments.heavy_only:
        promises |= under_load(arguments, sentences)
        print()
    promises |= beside_heavy_requests(arguments, sentences)
    print("", *(f"{'kept' if kept else 'BROKEN'}: {text}" for text, kept in promises.items()), sep="\n")
    return 0 if all(promises.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
