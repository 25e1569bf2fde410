"""The metrics as people read them, in the terminal and in the report."""

from typing import NamedTuple

from keras_s2s.evaluation.evaluator import Evaluation
from keras_s2s.text.sides import SENTENCES

_TITLES_AND_FORMATS = {
    "bleu": ("BLEU", ".2f"),
    "chrf": ("chrF", ".2f"),
    "exact_match": ("Exact match", ".1%"),
    "character_error_rate": ("Character error rate", ".1%"),
    "perplexity": ("Perplexity", ".2f"),
}
# Of sentences these say little, and a speech researcher would read the first as the second.
_OF_WORD_LEVEL_TASKS = {
    "word_error_rate": ("Word error rate", ".1%"),
    "symbol_error_rate": ("Symbol error rate", ".1%"),
}


def _shown(evaluation: Evaluation) -> dict[str, tuple[str, str]]:
    return (_OF_WORD_LEVEL_TASKS if evaluation.side != SENTENCES else {}) | _TITLES_AND_FORMATS


class Figure(NamedTuple):
    title: str
    value: str
    interval: str
    signature: str


def figures(evaluation: Evaluation) -> list[Figure]:
    found = []
    for name, (title, form) in _shown(evaluation).items():
        measure = evaluation.measures[name]
        interval = " to ".join(format(end, form) for end in measure.interval)
        found.append(Figure(title, format(measure.value, form), interval, measure.signature or ""))
    return found


class Compared(NamedTuple):
    title: str
    value: str
    other: str
    difference: str
    interval: str
    p_value: str


def compared(evaluation: Evaluation) -> list[Compared]:
    assert evaluation.other
    found = []
    for name, (title, form) in _shown(evaluation).items():
        if name not in evaluation.comparison:
            continue
        difference, interval, p_value = evaluation.comparison[name]
        ours, theirs = (format(one.measures[name].value, form) for one in (evaluation, evaluation.other))
        change, low, high = (format(value, f"+{form}") for value in (difference, *interval))
        found.append(Compared(title, ours, theirs, change, f"{low} to {high}", f"{p_value:.3f}"))
    return found


def verdict(evaluation: Evaluation) -> str:
    """Which of two models is better, by the measure that fits the task."""
    name = "word_error_rate" if evaluation.side != SENTENCES else "bleu"
    title, (low, high) = _shown(evaluation)[name][0], evaluation.comparison[name].interval
    if low <= 0 <= high:
        return f"By {title} it is a tie: the difference may be chance."
    better = evaluation if (low > 0) == (name == "bleu") else evaluation.other
    return f"By {title}, {better and better.model and better.model.path} is better."


def conditions(evaluation: Evaluation) -> str:
    """How much was translated, and how."""
    search, count = evaluation.search, len(evaluation.references)
    references = max(map(len, evaluation.all_references))
    parts = {
        f"{count:,} {'pair' if count == 1 else 'pairs'}": True,
        f"{references} references": references > 1,
        f"beam {search['beam_size']}": True,
        f"margin {search['beam_margin'] or 0:g}": search["beam_margin"],
        f"length penalty {search['length_penalty']:g}": True,
        f"coverage penalty {search['coverage_penalty']:g}": search["coverage_penalty"],
        f"no repeated {search['no_repeat_ngram']}-grams": search["no_repeat_ngram"],
        "with a glossary": search["glossary"] is not None,
        f"{evaluation.truncated_pairs:,} cut to the token limit": evaluation.truncated_pairs,
        f"{evaluation.truncated_outputs:,} stopped at the length limit": evaluation.truncated_outputs,
    }
    return ", ".join(part for part, applies in parts.items() if applies)


def as_text(evaluation: Evaluation) -> str:
    rows = [Figure("", "", "95% interval", ""), *figures(evaluation)]
    lines = (f"{row.title:<20} {row.value:>8}  {row.interval:<18} {row.signature}".rstrip() for row in rows)
    text = [conditions(evaluation), *lines]
    if other := evaluation.other:
        text += ["", f"against {other.model and other.model.path}: {conditions(other)}"]
        header = Compared("", "this", "other", "difference", "95% interval", "p")
        text += [
            "{:<20} {:>8} {:>8} {:>11}  {:<18} {}".format(*row) for row in (header, *compared(evaluation))
        ]
        text.append(verdict(evaluation))
    return "\n".join(text)
