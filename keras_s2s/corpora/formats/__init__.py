"""A reader for each format that is not a table. `corpora/opening.py` chooses among them."""
