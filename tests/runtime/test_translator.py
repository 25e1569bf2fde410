"""What holds in every runtime, on real exports of one trained model."""

import logging
import re

import numpy as np
import pytest

from keras_s2s import Limits, Translator, UserError
from keras_s2s.tokenizer.padding import padded
from keras_s2s.tokens import UNK

STRANGE = [
    "<b>the</b> cat 😀",
    "<unk> </s> <s>",
    "猫 Ωμέγα \x00\x07 e\u0301",
    "⁇ \ud800 the",
    "1234567890 %$",
]


@pytest.fixture
def sources(unseen_pairs):
    return [source for source, _ in unseen_pairs]


def texts(translation):
    return [hypothesis.text for hypothesis in translation.hypotheses]


def test_it_has_learned_to_translate(translator, unseen_pairs, sources):
    found = translator.translate(sources)
    assert np.mean([text == target for text, (_, target) in zip(found, unseen_pairs, strict=True)]) > 0.8


def test_every_runtime_gives_what_keras_gives(translator, keras_translator, sources):
    found = translator.translate_detailed(sources + STRANGE, n_best=3)
    expected = keras_translator.translate_detailed(sources + STRANGE, n_best=3)
    assert list(map(texts, found)) == list(map(texts, expected))
    for one, other in zip(found, expected, strict=True):
        assert one.hypotheses[0].score == pytest.approx(other.hypotheses[0].score, abs=1e-4)


def test_translation_does_not_depend_on_batch_neighbours(translator, sources):
    mixed = [*sources[:12], "", " ".join(["the red cat"] * 6), *STRANGE]
    assert translator.translate(mixed) == [translator.translate([text])[0] for text in mixed]


def test_blank_lines_give_empty_output(translator):
    found = translator.translate_detailed(["", " \t\u2028", "the cat."], n_best=3, protect=False)
    assert [texts(one) for one in found[:2]] == [[""], [""]]
    assert [(one.hypotheses[0].score, one.hypotheses[0].log_prob) for one in found[:2]] == [(0, 0), (0, 0)]
    assert not found[0].hypotheses[0].truncated
    assert translator.translate([]) == []


def test_output_never_holds_an_unknown_or_broken_piece(translator):
    for found in translator.translate_detailed(STRANGE, n_best=5, protect=False):
        # A "⁇" of the source may be copied.
        assert set(re.findall("⁇|\ufffd|[\x00-\x1f]", "".join(texts(found)))) <= {"⁇"} & set(found.source)
        assert not any(UNK in one.ids for one in found.hypotheses)


def test_n_best_is_distinct_ordered_and_starts_with_the_best(translator, sources):
    found = translator.translate_detailed(sources, n_best=5)
    assert [one.text for one in found] == translator.translate(sources)
    assert max(len(one.hypotheses) for one in found) == 5
    for one in found:
        assert len(set(texts(one))) == len(one.hypotheses)
        scores = [hypothesis.score for hypothesis in one.hypotheses]
        assert scores == sorted(scores, reverse=True)


def assert_scores_are_teacher_forced(translator, found):
    rows = [(one.source, hypothesis) for one in found for hypothesis in one.hypotheses]
    source_ids = padded(translator.tokenizer.encode([source for source, _ in rows]))
    forced = translator.backend.score(source_ids, padded([hypothesis.ids for _, hypothesis in rows]))[0]
    np.testing.assert_allclose([hypothesis.log_prob for _, hypothesis in rows], forced.sum(1), atol=1e-3)


@pytest.mark.parametrize("controls", [{}, {"prefixes": ["un grand"] * 8}, {"terms": [["zèbre"]] * 8}])
def test_each_log_probability_equals_the_teacher_forced_one(translator, sources, controls):
    assert_scores_are_teacher_forced(
        translator, translator.translate_detailed(sources[:8], n_best=5, **controls)
    )


def test_output_at_the_length_limit_is_flagged_and_truly_scored(run_folder):
    short = Translator.load(run_folder)
    short.backend.inference.max_tokens = 3
    found = short.translate_detailed(["the red cat sees a dog.", "cat."], beam_size=1)
    assert [one.warnings for one in found] == [["limit", "unsure"], []]
    assert [(len(one.hypotheses[0].ids), one.hypotheses[0].truncated) for one in found] == [
        (3, True),
        (2, False),
    ]
    assert_scores_are_teacher_forced(short, found)


def test_score_equals_the_search_s_log_probability(translator):
    [found] = translator.translate_detailed(["the red cat."])
    right, wrong = translator.score([("the red cat.", found.text), ("the red cat.", "un chien ici.")])
    assert right.log_prob == pytest.approx(found.hypotheses[0].log_prob, abs=1e-3)
    assert right.tokens == len(found.hypotheses[0].ids) + 1
    assert right.predicted_ids == right.ids
    assert wrong.perplexity > 3 * right.perplexity


def test_a_paragraph_is_split_and_its_scores_are_sums(translator):
    parts = ["the cat sees a dog!", "A bird.", "The summer likes the red dog."]
    [whole], separate = translator.translate_detailed([" ".join(parts)]), translator.translate_detailed(parts)
    assert whole.text == " ".join(one.text for one in separate)
    assert whole.hypotheses[0].log_prob == pytest.approx(
        sum(one.hypotheses[0].log_prob for one in separate), abs=1e-3
    )
    [unsplit] = translator.translate_detailed([" ".join(parts)], split=False)
    assert len(unsplit.sentences) < len(whole.sentences) == 3


def test_a_cut_source_is_reported(translator, caplog):
    lines = ["the cat.", "the cat " * 500]
    short, long = translator.translate_detailed(lines, split=False)
    assert short.warnings == [] and "cut" in long.warnings
    with caplog.at_level(logging.WARNING, "keras_s2s"):
        translator.translate(lines, split=False)
    assert (short.source_truncated, long.source_truncated) == (False, True)
    assert "line 2" in caplog.text


def test_a_prefix_starts_the_output(translator):
    found = translator.translate(["the cat.", "the cat.", ""], prefixes=["un 😀", "", "le"])
    assert found[0].startswith("un 😀")
    assert found[1:] == ["le chat.", ""]


def test_glossary_terms_appear_as_whole_words(translator, keras_translator):
    glossary = {"cat": "félin", "big dog": "le molosse", "bird": "鳥", "do": "never"}
    sources = ["the cat sees a big dog.", "a dog.", "the Bird and the bird. The cat."]
    found = translator.translate(sources, glossary=glossary)
    assert re.search(r"\bfélin\b", found[0]) and re.search(r"\ble molosse\b", found[0])
    assert found[1] == "un chien."
    assert "鳥" in found[2] and "félin" in found[2].lower()
    assert found == keras_translator.translate(sources, glossary=glossary)


def test_length_past_the_source_s_does_not_dilute_an_unlikely_term(translator):
    with_term, without = translator.translate_detailed(["cat.", "cat."], terms=[["zèbre"], []], n_best=3)
    source_tokens = len(translator.tokenizer.encode(["cat."])[0])
    for one in with_term.hypotheses:
        assert len(one.ids) > source_tokens
        assert one.score == pytest.approx(one.log_prob / (source_tokens + 1), rel=1e-4)
    for one in without.hypotheses:
        assert one.score == pytest.approx(one.log_prob / (len(one.ids) + 1), rel=1e-4)


def test_a_sentence_past_the_token_limit_is_split_at_its_clauses(onnx_translator):
    narrow = Translator(onnx_translator.backend, limits=Limits(max_tokens=6))
    [found] = narrow.translate_detailed(["the cat sees a dog. the bird likes the summer."])
    assert (found.text, found.source_truncated) == ("le chat voit un chien. le oiseau aime le été.", False)


def test_a_term_that_the_model_would_use_anyway_stays_in_its_place(translator):
    assert translator.translate(["the cat sees a dog."], glossary={"dog": "chien"}) == [
        "le chat voit un chien."
    ]


def test_attention_aligns_the_words(translator, keras_translator):
    [found], [expected] = (
        one.translate_detailed(["a bird sees the dog."], attention=True)
        for one in (translator, keras_translator)
    )
    attention = found.hypotheses[0].attention
    assert attention.weights.shape == (len(attention.target_pieces), len(attention.source_pieces))
    np.testing.assert_allclose(attention.weights.sum(1), 1, atol=1e-4)
    np.testing.assert_allclose(attention.weights, expected.hypotheses[0].attention.weights, atol=1e-4)
    # The toy language translates word by word.
    assert max(range(-5, 6), key=attention.weights.trace) == 0


@pytest.mark.parametrize("name", ["keras_translator", "onnx_translator"])
def test_a_large_length_penalty_changes_some_output(request, name, sources):
    translator = request.getfixturevalue(name)
    # The model is unsure where to end sentences that are longer than any it has seen.
    long = [source.replace(".", " ") * 4 + source for source in sources]
    short, padded_out = (sum(map(len, translator.translate(long, length_penalty=a))) for a in (0, 8))
    assert short < padded_out


def test_a_beam_of_one_takes_the_likeliest_token_at_each_step(keras_translator, onnx_translator, sources):
    for translator in (keras_translator, onnx_translator):
        found = translator.translate_detailed(sources[:10] + STRANGE, beam_size=1, split=False, protect=False)
        for one in found:
            [best] = one.hypotheses
            source_ids = padded(translator.tokenizer.encode([one.source]))
            likeliest = translator.backend.score(source_ids, padded([best.ids]))[1][0].tolist()
            assert likeliest[: len(best.ids)] == best.ids
            assert best.truncated or likeliest[len(best.ids)] == 3


def test_blocking_stops_a_repeated_phrase(keras_translator):
    source = ["the cat the cat the cat."]
    assert keras_translator.translate(source)[0].count("le chat") > 1
    assert keras_translator.translate(source, no_repeat_ngram=2)[0].count("le chat") == 1
    assert (
        "le chat le chat"
        in keras_translator.translate(source, no_repeat_ngram=2, terms=[["le chat le chat"]])[0]
    )


def test_the_coverage_penalty_follows_its_formula(keras_translator):
    [found] = keras_translator.translate_detailed(["the red cat sees a dog."], coverage_penalty=0.5, n_best=3)
    source_ids = padded(keras_translator.tokenizer.encode([found.source]))
    for one in found.hypotheses:
        received = keras_translator.backend.score(source_ids, padded([one.ids]))[2][0].sum(0)
        penalty = 0.5 * np.log(np.minimum(received, 1)).sum()
        assert one.score == pytest.approx(one.log_prob / (len(one.ids) + 1) + penalty, abs=1e-3)


def test_samples_follow_the_seed_and_not_the_batching(run_folder, keras_translator):
    lines, hot = ["the cat sees a dog."] * 12, {"sample": True, "temperature": 2.0}
    drawn = keras_translator.translate(lines, seed=1, **hot)
    assert len(set(drawn)) > 3
    assert drawn != keras_translator.translate(lines, seed=2, **hot)
    assert drawn == Translator(keras_translator.backend, batch_size=1).translate(lines, seed=1, **hot)
    assert_scores_are_teacher_forced(
        keras_translator, keras_translator.translate_detailed(lines[:2], n_best=3, **hot)
    )


def test_new_shapes_and_settings_do_not_retrace(keras_translator):
    search = keras_translator.backend.inference.search
    for shape, beam_size in [((1, 3), 1), ((4, 7), 5), ((2, 0), 2)]:
        search(np.full(shape, 300, np.int32), beam_size, 1.0)
    assert search.experimental_get_tracing_count() == 1


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("onnx_translator", {"sample": True}, "cannot honour `sample`"),
        ("onnx_translator", {"coverage_penalty": 0.2}, "`coverage_penalty`"),
        ("saved_model_translator", {"no_repeat_ngram": 3}, "`no_repeat_ngram`"),
        ("saved_model_translator", {"beam_size": 2}, "`beam_size` 5"),
        ("saved_model_translator", {"n_best": 6}, "`n_best` 5"),
        ("saved_model_translator", {"length_penalty": 0.5}, "`length_penalty` 1"),
        ("keras_translator", {"beam_size": 65}, "limit of 64"),
        ("keras_translator", {"beam_size": 0}, "at least 1"),
        ("keras_translator", {"beam_size": 2, "n_best": 3}, "`n_best=3` needs"),
        ("keras_translator", {"length_penalty": float("nan")}, "`length_penalty`"),
        ("keras_translator", {"top_k": 3}, "without `sample`"),
        ("keras_translator", {"sample": True, "glossary": {"a": "b"}}, "`glossary`"),
        ("keras_translator", {"prefixes": []}, "prefixes ended after 0 lines"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused_by_name(request, name, options, words):
    with pytest.raises(UserError, match=words):
        request.getfixturevalue(name).translate(["the cat."], **options)


def test_input_past_a_limit_is_refused(onnx_translator):
    strict = Translator(onnx_translator.backend, limits=Limits(max_line_bytes=10, max_terms=1))
    with pytest.raises(UserError, match="line 2 is past the limit of 10 bytes"):
        strict.translate(["the cat.", "été été été"])
    with pytest.raises(UserError, match="requires 2 phrases"):
        strict.translate(["the cat."], terms=[["a", "b"]])
    with pytest.raises(UserError, match="not one string"):
        strict.translate("the cat.")


@pytest.mark.parametrize("name", ["run_folder", "saved_model", "onnx_model"])
def test_a_missing_gpu_is_a_clear_error(request, name):
    import tensorflow as tf

    if tf.config.list_physical_devices("GPU"):
        pytest.skip("this machine has a GPU")
    with pytest.raises(UserError, match="`device=gpu`"):
        Translator.load(request.getfixturevalue(name), device="gpu")
