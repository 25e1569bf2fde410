"""The ids that every tokenizer, model and export reserves."""

PAD = 0
UNK = 1
START = 2
END = 3
