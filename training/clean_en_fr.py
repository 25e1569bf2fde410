"""Clean the English-French corpora that a general model is trained on.

    python training/clean_en_fr.py DATA OUTPUT
    python training/clean_en_fr.py taught.tsv OUTPUT

DATA holds tatoeba/, europarl/, software/ and flores/, with files such as en-fr.train.tsv.gz, and more/.
Each folder of more/ has such a file, or English alone as en.txt.xz. OUTPUT gets NAME.tsv for each corpus
of pairs, and NAME.en for each of English. Validation and test sets are only read, to keep their sentences
out. The second form gives a teacher's French the same typography as the rest.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from xopen import xopen

from keras_s2s import open_corpus

CORPORA = ("tatoeba", "software", "europarl")
FIRST_WORDS = Path(__file__).with_name("first_words")
_WORDS_IN_A_ROW = 8
# A teacher's time is wasted on a short line, unless it has a word that the pairs have seldom.
# And it is poor at the very shortest.
_SHORT_WORDS, _SELDOM, _FEWEST_WORDS = 14, 30, 5
# Europarl has lost some of its œ, or has "?" there, and others type "oe". Each word is cut at that letter.
_LOST_OE = ["|uvr", "man|uvr", r"c|urs?\b", r"contrec|ur\b", r"v|ux\b", r"b|ufs?\b", r"n|uds?\b"]
# Without it these are other words, such as "sur" and "vu".
_MISSPELT_OE = [r"s|urs?\b", r"m|urs\b", r"v|u\b", r"|il\b", r"|ufs?\b"]
_FRENCH = [
    (rf"(?<![\w?]){start}(?:oe|\?){repeat}(?={end})", f"{start}œ")
    for words, repeat in ((_LOST_OE, "?"), (_MISSPELT_OE, ""))
    for start, end in (word.split("|") for word in words)
]
# Canada's "p. 100", which a teacher has learned too.
_FRENCH += [(r"(?<=\d )p\.\s?100\b", "%"), (r"\bp\.\s?100\b", "pour cent")]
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


def cleaned(sides: tuple[str, ...], corpus: str) -> tuple[str, ...]:
    """Of English and French, or of English alone."""
    if corpus == "wordnet":  # Its examples have no capital or stop, which misleads a teacher.
        sides = (sides[0][:1].upper() + re.sub(r"(?<=\w)$", ".", sides[0])[1:],)
    english, french = _PROCEEDINGS if corpus.startswith(("europarl", "taught")) else ([], [])
    return tuple(map(_replaced, sides, (english, _FRENCH + french)))


def _replaced(text: str, rules: list[tuple[str, str]]) -> str:
    text = re.sub("[‘’]", "'", text)
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _wording(text: str) -> str:
    """What is left to compare, without case, spacing and punctuation."""
    return re.sub(r"\W", "", text.casefold()) or text


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _rows_of_words(text: str) -> Iterable[tuple[str, ...]]:
    words = _words(text)
    return zip(*(words[start:] for start in range(_WORDS_IN_A_ROW)), strict=False)


def _lines(path: Path) -> Iterable[tuple[str, ...]]:
    if ".tsv" in path.suffixes:
        yield from open_corpus(path)
    else:
        with xopen(path, encoding="utf-8") as file:
            yield from ((line.strip(),) for line in file)


def _training_files(data: Path) -> list[Path]:
    """Those of pairs come first."""
    for corpus in CORPORA:
        if not any((data / corpus).glob("en-fr.train.tsv*")):
            raise SystemExit(f"{data / corpus} has no en-fr.train.tsv, plain or compressed")
    patterns = [f"{folder}/en-fr.train.tsv*" for folder in (*CORPORA, "more/*")] + ["more/*/en.txt*"]
    found = [path for pattern in patterns for path in sorted(data.glob(pattern))]
    return [FIRST_WORDS / "en-fr.train.tsv", *found]


def clean(data: Path, output: Path) -> dict[str, Counter[str]]:
    """Returns what became of each corpus's lines."""
    sets = [
        *data.glob("*/en-fr.valid.tsv*"),
        *data.glob("*/en-fr.test.tsv*"),
        FIRST_WORDS / "en-fr.valid.tsv",
    ]
    held_out = [
        side for path in sets for pair in open_corpus(path) for side in cleaned(pair, path.parent.name)
    ]
    wordings, rows = set(map(_wording, held_out)), {row for side in held_out for row in _rows_of_words(side)}
    output.mkdir(parents=True, exist_ok=True)
    seen: set[tuple[str, ...]] = set()
    counts: Counter[str] = Counter()
    fates: dict[str, Counter[str]] = {}
    for path in _training_files(data):
        corpus, has_pairs = path.parent.name, ".tsv" in path.suffixes
        fates[corpus] = Counter()
        with (output / f"{corpus}.{'tsv' if has_pairs else 'en'}").open("w", encoding="utf-8") as file:
            for raw in _lines(path):
                sides = cleaned(raw, corpus)
                words = _words(sides[0])
                faults = {
                    "damaged": not all(sides) or "\ufffd" in "".join(sides),
                    # A corpus that was split shares phrases with its own held-out parts.
                    "held out": not wordings.isdisjoint(map(_wording, sides))
                    or (
                        corpus not in CORPORA
                        and not all(rows.isdisjoint(_rows_of_words(one)) for one in sides)
                    ),
                    "repeated": sides in seen,
                    "short": not has_pairs and len(words) < _FEWEST_WORDS,
                    "known": not has_pairs
                    and len(words) < _SHORT_WORDS
                    and all(counts[one] >= _SELDOM for one in words),
                }
                fate = next((name for name, holds in faults.items() if holds), "kept")
                fates[corpus][fate] += 1
                if fate == "kept":
                    seen |= {sides, sides[:1]}
                    counts.update(words * has_pairs)
                    print(*sides, sep="\t", file=file)
    return fates


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    given = parser.parse_args()
    if given.data.is_file():
        rows = ("\t".join(cleaned(pair, "taught")) + "\n" for pair in open_corpus(given.data))
        (given.output / given.data.name).write_text("".join(rows), encoding="utf-8")
    else:
        for name, counts in clean(given.data, given.output).items():
            print(f"{name}: {', '.join(f'{count:,} {fate}' for fate, count in counts.most_common())}")
