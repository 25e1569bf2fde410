import random
import re
from collections import Counter
from dataclasses import replace

import pytest

from keras_s2s.config import Config
from keras_s2s.corpora import Pair
from keras_s2s.text import marks
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.trainer.augment import augmenter
from keras_s2s.trainer.augment.prose import Augmenter
from keras_s2s.trainer.augment.word_links import numerals
from keras_s2s.trainer.planning.survey import survey

NOUNS = {"cat": "chat", "dog": "chien", "bird": "oiseau", "horse": "cheval", "wolf": "loup", "bear": "ours"}
VERBS = {"sees": "voit", "likes": "aime", "hears": "entend", "follows": "suit"}
NAMES = ["Maria", "Peter", "Sophie"]
CHINESE = dict(zip([*NOUNS, *VERBS, *NAMES], [*"猫狗鸟马狼熊看爱听跟", "玛丽", "彼得", "苏菲"], strict=True))


def corpus(source, target):
    chooser, pairs = random.Random(0), []
    for _ in range(1500):
        words = [chooser.choice(list(words)) for words in (NAMES, VERBS, NOUNS)]
        number = chooser.randint(2, 9)
        pairs.append(Pair(source(*words, number), target(*words, number)))
    return pairs


def english(name, verb, noun, number):
    return f"{name} {verb} the {noun} at {number}."


def french(name, verb, noun, number):
    return f"{name} {VERBS[verb]} le {NOUNS[noun]} à {number}."


def augmented(pairs, seed="1"):
    tokenizer = learn_tokenizer((text for pair in pairs for text in pair), marks=True)
    return list(Augmenter(pairs, tokenizer, survey(pairs))(pairs, seed))


def test_the_seed_alone_decides_the_changes():
    pairs = corpus(english, french)
    assert augmented(pairs) == augmented(pairs) != augmented(pairs, "2")


def test_a_changed_pair_is_still_a_translation():
    pairs = corpus(english, french)
    changed = [new for old, new in zip(pairs, augmented(pairs), strict=True) if new != old]
    without_terms = [pair for pair in changed if "\ufdd8" not in pair.source]
    assert len(without_terms) > 500
    words = NOUNS | VERBS | {"the": "le", "at": "à"}
    wrong = [
        (source, target)
        for source, target in without_terms
        if re.sub(r"\w+", lambda word: words.get(word[0], word[0]), source.lower()) != target.lower()
    ]
    # A made-up word may happen to be a real one.
    assert len(wrong) < 0.02 * len(without_terms)
    for kind in (f"[{''.join(marks.SLOTS)}]", "[%{$]", "://|@", '["“«]'):
        assert any(re.search(kind, target) for _, target in without_terms), kind


def test_a_term_stands_in_the_target_in_place_of_the_translation():
    found = [
        (match, target)
        for source, target in augmented(corpus(english, french) * 3)
        if (match := re.search("\ufdd8 (\\w+)\ufdd9 (.+?)\ufdda", source)) and match[1] in NOUNS
    ]
    assert len(found) > 5
    for match, target in found:
        assert f"le {match[2]} " in target


def test_names_and_numbers_are_not_copied_where_the_corpus_rewrites_them():
    def chinese(name, verb, noun, number):
        return f"{CHINESE[name]}在{'零一二三四五六七八九'[number]}点{CHINESE[verb]}那只{CHINESE[noun]}。"

    pairs = corpus(english, chinese)
    conventions = survey(pairs)
    assert conventions.prose
    assert conventions.rewritten == ("name", "number")
    tokenizer = learn_tokenizer(text for pair in pairs for text in pair)
    assert set(Augmenter(pairs, tokenizer, conventions).copied).isdisjoint({"name", "number"})


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (lambda name, verb, noun, number: noun + verb, lambda name, verb, noun, number: " ".join(noun)),
        (lambda *words: f"{words[3]} hundred and {words[3]} cats", lambda *words: f"{words[3]} 0 {words[3]}"),
    ],
    ids=["pronunciation", "number words"],
)
def test_words_and_symbols_are_no_prose_and_keep_their_case(source, target):
    conventions = survey(corpus(source, target))
    assert (conventions.prose, conventions.spellings) == (False, "")


def test_case_is_left_alone_where_the_task_is_to_restore_it():
    assert "Maria" in survey(corpus(english, french)).spellings.split()
    assert not survey(corpus(lambda *words: english(*words).lower(), english)).spellings


def test_a_language_tag_stays_in_front():
    pairs = corpus(lambda *words: f">>fr<< {english(*words)}", french)
    conventions = replace(survey(corpus(english, french)), tag=">>fr<<")
    tokenizer = learn_tokenizer(text for pair in pairs for text in pair)
    changed = augmenter(Config(), conventions, tokenizer, pairs)(pairs, "1")
    assert changed != pairs and all(
        source.startswith(">>fr<< ") and source.count(">>") == 1 for source, _ in changed
    )


def test_number_words_are_known_by_what_they_count():
    counted = ["days", "years", "cats", "books"]
    texts = [f"I have {count} {noun}" for count in ("3", "12", "ten", "the") for noun in counted]
    assert numerals([*texts, *["I saw the house"] * 20]) == {"ten"}


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_smaller_share_changes_that_many_fewer_pairs(share):
    pairs = corpus(english, french)
    tokenizer = learn_tokenizer((text for pair in pairs for text in pair), marks=True)
    every, some = (
        sum(map(Pair.__ne__, pairs, Augmenter(pairs, tokenizer, survey(pairs), part)(pairs, "1")))
        for part in (1, share)
    )
    assert some / every == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(
    ("source", "target", "wanted"),
    [
        ("See %1 and %10.", "Voir %10 et %1.", ("See 0 and 1.", "Voir 1 et 0.")),
        ("Use %1 in %1$s.", "Dans %1$s, %1.", ("Use 0 in 1.", "Dans 1, 0.")),
        ("Use {0} in {{0}}.", "Dans {{0}}, {0}.", ("Use 0 in 1.", "Dans 1, 0.")),
        ("Copy %s to %s.", "Copier %s vers %s.", ("Copy 0 to 1.", "Copier 0 vers 1.")),
        ("Open file '%s'.", "Ouvrir le fichier «\xa0%s\xa0».", ("Open file 0.", "Ouvrir le fichier 0.")),
        ("Open {app}.", "Ouvrir «{app}».", ("Open 0.", "Ouvrir «0».")),
        ("See {a} in my.txt.", "Voir {a} dans mon.txt.", ("See 0 in my.txt.", "Voir 0 dans mon.txt.")),
    ],
)
def test_spans_of_the_corpus_are_shown_as_slots_and_as_they_stand(source, target, wanted):
    def numbered(pair):
        slots = {ord(slot): str(place) for place, slot in enumerate(filter(marks.SLOTS.count, pair.source))}
        return tuple(text.translate(slots) for text in pair)

    changed = augmented([Pair(source, target)] * 200 + corpus(english, french))[:200]
    counts = Counter(map(numbered, changed))
    assert counts[wanted] > counts[source, target] > 0


def test_a_pair_of_stand_ins_goes_around_words_and_their_translation():
    words, enclosed = NOUNS | VERBS | {"the": "le", "at": "à"}, []
    for source, target in augmented(corpus(english, french)):
        for opener, closer in zip(marks.OPENERS, marks.CLOSERS, strict=True):
            inside = [re.findall(f"{opener} (.+) {closer}", text.lower()) for text in (source, target)]
            assert [source.count(opener), source.count(closer)] == [len(side) for side in inside]
            enclosed += zip(*inside, strict=True)
    assert len(enclosed) > 10 and any(source in ("the", "at") for source, _ in enclosed)
    for source, target in enclosed:
        assert [words.get(word, word) for word in source.split()] == target.split()
