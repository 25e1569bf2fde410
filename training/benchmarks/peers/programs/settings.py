"""The settings that the peers share with this package's side of a benchmark."""

BEAM_SIZE = 5
BATCH_SENTENCES = 32
MAX_OUTPUT_PIECES = 100
THREADS = 2
