"""Changes to the training pairs, which teach what the corpus alone would not."""
