"""From corpora to batches. `training_data.py` reads them once, and `batching.py` makes each epoch."""
