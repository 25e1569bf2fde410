"""What may be wrong with a translation."""

# In text.onnx each is a bit, from the lowest on, so add only at the end.
WARNINGS = {
    "cut": "cut at the token limit",
    "limit": "ran to the length limit",
    "repeats": "with a repeated word",
    "number": "with a number changed",
    "forced": "with a span forced in",
    "unsure": "that the model is unsure of",
    "unreadable": "with characters that the model never saw",
    "untranslated": "with words left as they were",
    # These two come only from an export's graph, which cannot refuse.
    "too_long": "too long to translate",
    "no_language": "without the tag of a target language that the model has",
}
WARNING_BITS = {code: 1 << place for place, code in enumerate(WARNINGS)}


def confidence_divisor(tokens: int) -> float:
    """A translation's confidence is exp(log_prob / this), for so many tokens with END.

    It is a little more than their number, as a doubtful word spoils a short sentence more than a long one.
    """
    return tokens**1.1
