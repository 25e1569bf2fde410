"""Other translation toolkits, each installed, trained and run in an environment of its own."""

from training.benchmarks.peers.runs import PEERS, WORKERS, ensure_trained, worker_command

__all__ = ["PEERS", "WORKERS", "ensure_trained", "worker_command"]
