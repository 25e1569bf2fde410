"""Marian trains a Transformer of our size and CTranslate2 runs it, each in an environment of its own."""
