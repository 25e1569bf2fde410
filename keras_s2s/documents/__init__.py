"""Whole files in and out, given a function that translates texts. Nothing here knows of a model."""

from collections.abc import Callable, Iterable

Translate = Callable[[list[str]], Iterable[tuple[list[str], dict[str, str]]]]
"""Gives for each text its hypotheses, best first, and its warnings as codes with their meanings."""
