"""Whole files in and out, given a function that translates texts. Nothing here knows of a model."""

from collections.abc import Callable, Iterable

Answer = tuple[list[str], dict[str, str]]
"""A text's hypotheses, best first, and its warnings as codes with their meanings."""
Translate = Callable[[list[str]], Iterable[Answer]]
