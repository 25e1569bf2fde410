"""Clean the English-French corpora that a general model is trained on.

    python training/clean_en_fr.py DATA OUTPUT

DATA holds tatoeba/, europarl/, software/ and flores/, with files such as en-fr.train.tsv.gz. OUTPUT gets
one TSV for each training corpus. Validation and test sets are only read, to keep their sentences out.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from keras_s2s import open_corpus

CORPORA = ("tatoeba", "software", "europarl")
# Europarl has lost some of its œ, or has "?" there, and others type "oe". Each word is cut at that letter.
_LOST_OE = ["|uvr", "man|uvr", r"c|urs?\b", r"contrec|ur\b", r"v|ux\b", r"b|ufs?\b", r"n|uds?\b"]
# Without it these are other words, such as "sur" and "vu".
_MISSPELT_OE = [r"s|urs?\b", r"m|urs\b", r"v|u\b", r"|il\b", r"|ufs?\b"]
_FRENCH = [
    (rf"(?<![\w?]){start}(?:oe|\?){repeat}(?={end})", f"{start}œ")
    for words, repeat in ((_LOST_OE, "?"), (_MISSPELT_OE, ""))
    for start, end in (word.split("|") for word in words)
]
# What is left of the speaker's label, often on one side only: "in writing. - (DE)", or a part of that.
_SPEAKER = (r"^(?:[^.?!]{0,70}\.\s?[-–]\s+)?(?:[-–.]\s+|\([A-Z]{2}\)\s*)*", "")
_PROCEEDINGS = (
    [
        _SPEAKER,
        (r"(?<=\w) ?' s\b", "'s"),
        (r"(?<=') (?=[.,;:])", ""),
        (r"(?<![^\s(])'(\w(?:[^']|\b'\b)*)'(?!\w)", r'"\1"'),  # as most people type them
    ],
    [
        _SPEAKER,
        (r"""(?<![^\s('])["«] ?(\w[^"«»]*?) ?["»]""", r"« \1 »"),
        (r"(?i)\b([cdjlmnst]|\w*qu|aujourd)' (?=[\w«])", r"\1'"),
        (r"(?<=[\w)\"])(?=[?!;:](?:\s|$))", " "),  # as the other corpora set them
    ],
)


def cleaned(pair: tuple[str, str], corpus: str) -> tuple[str, str]:
    english, french = _PROCEEDINGS if corpus == "europarl" else ([], [])
    return _replaced(pair[0], english), _replaced(pair[1], _FRENCH + french)


def _replaced(text: str, rules: list[tuple[str, str]]) -> str:
    text = re.sub("[‘’]", "'", text)
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _wording(text: str) -> str:
    """What is left to compare, without case, spacing and punctuation."""
    return re.sub(r"\W", "", text.casefold()) or text


def clean(data: Path, output: Path) -> dict[str, Counter[str]]:
    """Returns what became of each corpus's pairs."""
    held_out = {
        _wording(side)
        for corpus in (*CORPORA, "flores")
        for split in ("valid", "test")
        for path in (data / corpus).glob(f"en-fr.{split}.tsv*")
        for pair in open_corpus(path)
        for side in cleaned(pair, corpus)
    }
    output.mkdir(parents=True, exist_ok=True)
    seen: set[tuple[str, str]] = set()
    fates: dict[str, Counter[str]] = {corpus: Counter() for corpus in CORPORA}
    for corpus in CORPORA:
        paths = sorted((data / corpus).glob("en-fr.train.tsv*"))
        if not paths:
            raise SystemExit(f"{data / corpus} has no en-fr.train.tsv, plain or compressed")
        with (output / f"{corpus}.tsv").open("w", encoding="utf-8") as file:
            for raw in open_corpus(paths[0]):
                pair = cleaned(raw, corpus)
                faults = {
                    "damaged": not all(pair) or "\ufffd" in "".join(pair),
                    "held out": not held_out.isdisjoint(map(_wording, pair)),
                    "repeated": pair in seen,
                }
                fate = next((name for name, holds in faults.items() if holds), "kept")
                fates[corpus][fate] += 1
                if fate == "kept":
                    seen.add(pair)
                    print(*pair, sep="\t", file=file)
    return fates


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    for name, counts in clean(**vars(parser.parse_args())).items():
        print(f"{name}: {', '.join(f'{count:,} {fate}' for fate, count in counts.most_common())}")
