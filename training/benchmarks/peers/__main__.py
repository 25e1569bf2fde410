"""Install the peers, train each on Multi30k en-de for the same wall time, and print their figures."""

import argparse
import subprocess
from pathlib import Path

from training.benchmarks.peers import PEERS, ensure_trained
from training.benchmarks.worker_protocol import WorkerError


def main() -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(PEERS)} (default: all)")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds multi30k/")
    parser.add_argument("--minutes", type=float, default=10.0, help="training time a peer (default: 10)")
    parser.add_argument(
        "--cache", type=Path, default=Path(".benchmarks"), help="environments and runs (default: .benchmarks)"
    )
    options = parser.parse_args()
    for name in options.names:
        if name not in PEERS:
            parser.error(f"unknown peer {name}; choose from {', '.join(PEERS)}")

    for name in options.names or PEERS:
        try:
            result = ensure_trained(name, options.data, options.cache, options.minutes)
        except (OSError, ValueError, subprocess.CalledProcessError, WorkerError) as error:
            parser.exit(1, f"error: {error}\n")
        print(
            "{name}: {weights:,} weights, {steps:,} steps in {seconds:.0f} s, "
            "{target_tokens_per_second:,} target tokens/s, {bleu:.1f} BLEU".format(**result),
            flush=True,
        )


if __name__ == "__main__":
    main()
