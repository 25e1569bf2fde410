"""Small made-up corpora of word-level tasks."""

from random import Random

SOUNDS = {"ch": "t͡ʃ", "k": "kʰ", "m": "m", "t": "t", "a": "aː", "i": "i", "ou": "u", "on": "ɔ̃"}
ENDINGS = {"N;SG": "", "N;PL": "lar", "V;PST;1": "dim", "V;PST;2": "din"}


def _syllables(random):
    letters = list(SOUNDS)
    return [random.choice(part) for _ in range(random.randint(2, 4)) for part in (letters[:4], letters[4:])]


def pronunciations(count, seed=1):
    """Such as ("chaki", "t͡ʃ aː kʰ i")."""
    random = Random(seed)
    words = (_syllables(random) for _ in range(count))
    return [("".join(word), " ".join(map(SOUNDS.get, word))) for word in words]


def inflections(count, seed=1):
    """Such as ("N;PL chaki", "chakilar")."""
    random = Random(seed)
    rows = ((random.choice(list(ENDINGS)), "".join(_syllables(random))) for _ in range(count))
    return [(f"{tags} {lemma}", lemma + ENDINGS[tags]) for tags, lemma in rows]
