"""Which of sacreBLEU's tokenisers finds the words of a text."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from keras_s2s.errors import UserError, named

if TYPE_CHECKING:
    from sacrebleu.metrics import BLEU

# sacreBLEU's others download a model.
TOKENIZERS = ("13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab")
# Spaces do not mark words in these. Korean has them, but between words that carry all their particles.
_BY_CHARACTER = ("HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_FEWEST_MEAN_WORDS = 2


def choose_tokenizer(references: Sequence[str], spell_single_words: bool = False) -> str:
    """By script and not by language code, which a model may lack and which says nothing of romanised text.

    BLEU over words is 0 for any output of one word. With `spell_single_words`, such text goes by character.
    """
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(references)).items():
        if character.isalpha():
            scripts[unicodedata.name(character, "?").split()[0]] += count
    han, others = scripts["CJK"], sum(scripts[script] for script in _BY_CHARACTER)
    # One such character says about as much as three letters.
    if 4 * (han + others) > scripts.total():
        return "zh" if han > 10 * others else "char"
    words = sum(len(reference.split()) for reference in references)
    return "char" if spell_single_words and words < _FEWEST_MEAN_WORDS * len(references) else "13a"


def bleu_with(tokenize: str) -> "BLEU":
    from sacrebleu.metrics import BLEU

    if tokenize not in TOKENIZERS:
        raise UserError(f"{named('tokenize')} cannot be {tokenize!r}; choose from {', '.join(TOKENIZERS)}")
    try:
        return BLEU(tokenize=tokenize, force=True)
    except RuntimeError as error:
        raise UserError(
            f"{named('tokenize', tokenize)} needs MeCab: pip install 'sacrebleu[{tokenize[:2]}]', "
            f"or use {named('tokenize', 'char')}"
        ) from error
