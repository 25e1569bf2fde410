"""Start the workers of a multi-worker run. What follows `--` is passed to `keras-s2s train`.

All on this machine:

    python training/launch_workers.py --local 2 -- --output runs/a --train a.en a.fr --max-minutes 10

On several machines, run this on each, with its own --index:

    python training/launch_workers.py --hosts one:2222,two:2222 --index 0 -- --output runs/a ...
"""

import argparse
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

# Time for the other workers to finish by themselves once one has failed.
GRACE_SECONDS = 10


def local_addresses(count: int) -> list[str]:
    """Loopback addresses whose ports are free now."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


def tf_config(addresses: list[str], index: int) -> str:
    return json.dumps({"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}})


def supervise(workers: list[subprocess.Popen[bytes]]) -> int:
    """Pass signals on, and wait. If one worker fails the others are ended, since they cannot go on alone."""

    def forward(number: int, _: object) -> None:
        for worker in workers:
            worker.send_signal(number)

    signal.signal(signal.SIGINT, forward)
    signal.signal(signal.SIGTERM, forward)
    while None in (statuses := [worker.poll() for worker in workers]) and not any(statuses):
        time.sleep(0.2)
    for worker in workers:
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.wait(GRACE_SECONDS)
        worker.kill()
    failure = next((status for status in statuses if status), 0)
    return 128 - failure if failure < 0 else failure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--local", type=int, metavar="N", help="start N workers on this machine")
    where.add_argument(
        "--hosts", help="every worker's host:port, separated by commas; the first is the chief"
    )
    parser.add_argument("--index", type=int, help="this machine's place in --hosts, from 0")
    parser.add_argument("train_arguments", nargs="+")
    arguments = parser.parse_args()
    if arguments.hosts:
        if arguments.index is None:
            parser.error("--hosts needs --index")
        addresses, indices = arguments.hosts.split(","), [arguments.index]
    else:
        if arguments.local < 1:
            parser.error("--local needs at least 1")
        addresses, indices = local_addresses(arguments.local), list(range(arguments.local))
    command = [str(Path(sys.executable).with_name("keras-s2s")), "train", *arguments.train_arguments]
    # In a session of their own the workers get Ctrl-C once, from here, and not from the terminal as well.
    return supervise(
        [
            subprocess.Popen(
                command, env={**os.environ, "TF_CONFIG": tf_config(addresses, index)}, start_new_session=True
            )
            for index in indices
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
