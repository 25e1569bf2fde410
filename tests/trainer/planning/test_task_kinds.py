"""What a corpus is taken for, and the tokenizer, settings and made-up examples that follow."""

import logging
import os
import re
import unicodedata
from itertools import islice, pairwise
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s import RunFolder, open_corpus
from keras_s2s.config import load_config
from keras_s2s.corpora import Pair
from keras_s2s.corpora.tfds.builders.number_words import in_english, in_french
from keras_s2s.tokenizer.symbols import learn_symbol_tokenizer
from keras_s2s.tokens import END
from keras_s2s.trainer.augment.sentences import in_clauses
from keras_s2s.trainer.augment.stems import NewStems
from keras_s2s.trainer.data.training_data import read_training_data
from keras_s2s.trainer.planning.hardware import Hardware
from keras_s2s.trainer.planning.plan import begin
from keras_s2s.trainer.planning.survey import survey
from keras_s2s.trainer.state import RunState, Validation
from tests.conftest import toy_pairs
from tests.word_tasks import ENDINGS, SOUNDS, inflections, pronunciations

SENTENCES = ("sentences", "sentences", False)
WORDS = [word for word, _ in pronunciations(600)]
TAGGED = [
    (text, " ".join("DET" if len(word) < 4 else "NOUN" for word in text.split()))
    for text, _ in toy_pairs(300, 1)
]


def task_of(pairs):
    found = survey([Pair(*pair) for pair in pairs])
    return found.source, found.target, found.copies


def begun(path, pairs, *settings, parent=None):
    config, run = load_config(None, ["training.max_minutes=5", *settings]), RunFolder(path)
    path.mkdir(exist_ok=True)
    data = read_training_data([open_corpus(pairs)], [], config.data, None)
    begin(run, config, data, Hardware(2, False), parent)
    return run.config, run.load_tokenizer()


@pytest.mark.parametrize(
    ("pairs", "task"),
    [
        (pronunciations(300), ("letters", "symbols", False)),
        ([pair[::-1] for pair in pronunciations(300)], ("symbols", "letters", False)),
        (inflections(300), ("letters", "letters", True)),
        (
            [(source.replace(";", " "), form) for source, form in inflections(300)],
            ("letters", "letters", True),
        ),
        (
            [(word, word.translate(str.maketrans("chkmtaioun", "чхкмтаиоун"))) for word in WORDS],
            ("letters", "letters", False),
        ),
        (TAGGED, ("sentences", "symbols", False)),
        (toy_pairs(300, 1), SENTENCES),
        ([(in_english(number), in_french(number)) for number in range(0, 90_000, 301)], SENTENCES),
        (
            [(f"{one} {other}", f"{other} {one}") for one, other in pairwise(WORDS)],
            SENTENCES,
        ),
        (
            [(f"{text} {text} today.", f"{text} {text} to-day.") for text, _ in toy_pairs(300, 1)],
            ("sentences", "sentences", True),
        ),
    ],
    ids=[
        "to sounds",
        "from sounds",
        "inflection",
        "spaced tags",
        "script",
        "tagging",
        "prose",
        "numbers",
        "phrases",
        "respelling",
    ],
)
def test_each_side_is_seen_for_what_it_is(pairs, task):
    assert task_of(pairs) == task


@pytest.mark.parametrize(
    ("pattern", "task"),
    [
        ("g2p/*", ("letters", "symbols", False)),
        ("cmudict/*", ("letters", "symbols", False)),
        ("inflection/*", ("letters", "letters", True)),
        ("freem/*", ("sentences", "sentences", True)),
        ("tatoeba/*", SENTENCES),
        ("software/*", SENTENCES),
    ],
)
def test_real_corpora_are_seen_for_what_they_are(pattern, task):
    if not (paths := list(Path(os.environ.get("KERAS_S2S_DATA", "none")).glob(f"{pattern}.valid.tsv.gz"))):
        pytest.skip(f"KERAS_S2S_DATA does not name a folder with {pattern}")
    assert {task_of(islice(open_corpus(path), 2000)) for path in paths} == {task}


def test_the_choice_is_said_and_the_settings_follow_it(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    sounds, _ = begun(tmp_path / "a", pronunciations(400))
    assert "the targets symbols between spaces, so tokenizer.kind is symbols" in caplog.text
    forms, tokenizer = begun(tmp_path / "b", inflections(400))
    assert (sounds.model.copy, forms.model.copy) == (False, True)
    assert tokenizer.pieces(tokenizer.encode(["V;PST;1 cha"])[0])[-6:] == [";PST", ";1", "▁", "c", "h", "a"]
    assert begun(tmp_path / "c", toy_pairs(400, 1))[0].tokenizer.kind == "bpe"


def test_the_machine_is_timed_unless_the_run_is_of_so_many_steps(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    begun(tmp_path / "a", pronunciations(400), "training.max_steps=5")
    assert "operations a second" not in caplog.text
    begun(tmp_path / "b", pronunciations(400))
    assert re.search(r"measured [1-9]\d* billion operations a second", caplog.text)


def test_respelling_is_in_characters_and_keeps_the_pairs_that_are_past_the_token_limit(tmp_path, caplog):
    sentences = (", ".join(text[:-1] for text, _ in toy_pairs(count % 20 + 2, count)) for count in range(300))
    config, _ = begun(tmp_path, [(f"{text}.", f"{text.replace('ird', 'yrde')}.") for text in sentences])
    assert (config.tokenizer.kind, config.model.width) == ("char", 128)
    assert "max_tokens" not in caplog.text


@given(
    st.lists(st.sampled_from(["vn", "eſtoit,", "auoir", "mais;", "Roy.", "oui"]), min_size=1, max_size=150)
)
def test_a_respelt_pair_is_cut_at_the_same_words_on_both_sides(words):
    def respelt(text):
        return text.replace("vn", "un").replace("eſtoit", "était").replace("auoir", "avoir")

    source = " ".join(words)
    clauses = list(in_clauses(60, 60, [Pair(source, respelt(source))], ""))
    assert " ".join(clause.source for clause in clauses) == source
    assert all(respelt(old) == new and len(old) < 60 for old, new in clauses)


@pytest.mark.parametrize("kind", ["bpe", "unigram", "char"])
def test_a_kind_that_is_set_is_kept(tmp_path, kind):
    config, tokenizer = begun(tmp_path, pronunciations(400), f"tokenizer.kind={kind}")
    assert config.tokenizer.kind == kind
    assert not tokenizer.unwritable(["any text"])


def test_only_the_symbols_of_training_can_be_written_however_rare(tmp_path):
    pairs = [*pronunciations(400), *[(f"zz{word}", "ʒʷ aː") for word in "ab"]]
    _, tokenizer = begun(tmp_path, pairs, "tokenizer.sample_pairs=20")
    allowed = sorted(set(range(tokenizer.size)) - {*tokenizer.banned_ids, END})
    assert sorted(tokenizer.decode([allowed])[0].split()) == sorted([*SOUNDS.values(), "ʒʷ"])
    targets = [target for _, target in pairs]
    assert [*map(len, tokenizer.encode(targets))] == [len(target.split()) for target in targets]


@pytest.fixture(scope="module")
def korean():
    random = Random(1)
    words = ["".join(chr(0xAC00 + random.randrange(11172)) for _ in range(3)) for _ in range(300)]
    return learn_symbol_tokenizer(words, [], [])


@given(st.text(st.characters(min_codepoint=0xAC00, max_codepoint=0xD7A3), min_size=1, max_size=4))
def test_any_korean_syllable_is_read_as_its_letters_and_written_whole(korean, word):
    [ids] = korean.encode([word])
    assert korean.pieces(ids) == ["▁", *unicodedata.normalize("NFD", word)]
    assert korean.decode([ids]) == [word]


def test_made_up_stems_keep_the_tags_and_the_ending_true():
    pairs = [Pair(*pair) for pair in inflections(300)]
    new_stems = NewStems(pairs, survey(pairs))
    changed = list(new_stems(pairs, "1"))
    assert changed == list(new_stems(pairs, "1")) != list(new_stems(pairs, "2"))
    assert len(set(changed) - set(pairs)) > 75
    for source, target in changed:
        tags, lemma = source.split()
        assert target == lemma + ENDINGS[tags]


def test_the_fewest_wrong_words_decide_which_weights_are_kept_and_the_loss_settles_a_tie():
    state = RunState()
    scores = [(0.3, 1.0), (0.2, 1.5), (0.25, 0.5), (0.2, 1.6), (0.2, 1.4)]
    validations = (
        Validation(step=step, minutes=0, loss=loss, perplexity=1, bleu=step, word_error_rate=wrong)
        for step, (wrong, loss) in enumerate(scores)
    )
    assert [*map(state.record, validations)] == [True, True, False, False, True]
