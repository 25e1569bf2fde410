"""Text to pieces and back: the tokenizer, its learning and its normalisation."""
