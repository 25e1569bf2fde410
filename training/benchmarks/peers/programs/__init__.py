"""Programs that run inside the peers' environments, where keras_s2s is not installed."""
