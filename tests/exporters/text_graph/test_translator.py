"""The text steps of both graphs against Python's, byte for byte, around one scripted search."""

import re
from dataclasses import replace
from functools import cache

import onnxruntime
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st
from onnx import helper

from keras_s2s import Translator, UserError
from keras_s2s.artifacts.export_folder import EMPTY_SLOT_BELOW, ExportOptions
from keras_s2s.exporters.onnx import text as onnx_text
from keras_s2s.exporters.saved_model.signatures import answers as tensorflow_answers
from keras_s2s.exporters.text_graph.automata import DEAD, Automaton
from keras_s2s.exporters.text_graph.directions import GraphDirections
from keras_s2s.exporters.text_graph.graph import Tensor
from keras_s2s.exporters.text_graph.in_onnx import OnnxGraph
from keras_s2s.exporters.text_graph.in_tensorflow import TfGraph, TfPieces
from keras_s2s.limits import MAX_LINE_BYTES
from keras_s2s.text.conventions import Direction
from keras_s2s.text.marks import SLOTS
from keras_s2s.text.warnings import WARNING_BITS
from keras_s2s.tokenizer.in_tensorflow import TfTokenizer
from tests.exporters.text_graph.harness import answers
from tests.scripted import CHINESE, ENGLISH, LEXICON, WORDS, Scripted

# Each hypothesis has faults of its own: a wrong digit, a doubled word, a stray or lost stand-in.
SWAPS = (
    {"1": "2", "▁cat": "▁the", "!": SLOTS[-1], "?": "。"},
    {"3": "", "▁red": ".", ",": ".", SLOTS[0]: ""},
    {"▁dog": "▁a"},
)
TWO = (
    Direction("en", "fr", replace(ENGLISH, tag=">>fr<<")),
    Direction(
        "de", "tr", replace(ENGLISH, tag=">>tr<<", quotes=("“", "”"), spellings="Cat", unsure_below=0.9)
    ),
)
MODELS = {
    "prose": (Scripted(replace(ENGLISH, language_tags=(">>fr<<",)), SWAPS), {}),
    "two targets": (
        Scripted(replace(ENGLISH.kind, language_tags=(">>fr<<", ">>tr<<"), directions=TWO), SWAPS),
        {},
    ),
    "no stand-ins": (
        Scripted(None, [{"1": "2"}, {}], marks=False, languages=("de", "tr")),
        {"patterns": (r"(?i)\bred\w*",)},
    ),
    "unspaced": (Scripted(CHINESE, SWAPS, languages=("zh", "en")), {}),
    "words": (Scripted(LEXICON, [{}, {"a": "e"}], marks=False), {"protect": False}),
    "respelling": (Scripted(replace(ENGLISH, copies=True), SWAPS), {"split": False}),
    "as it stands": (Scripted(ENGLISH, SWAPS), {"protect": False, "split": False}),
}
THINGS = r"""%s {name} {{a}} ${HOME} https://a.org/x_(y)?z=1 a@b.org /etc/hosts C:\a\b `x` <code>a<b</code>
東京 ½ m² LED EU US NOW VERY GET iPhone U.S. Mr. Abs. e.g. 1,250.5 $3.50 3.11 1.2.3 12 31 -5 0.125
08:30 8 pm p.m. 19th century <b> </b> <i> </i> <br> <p> </p> <Enter> <!--x-->
** _ [ ](x) [1] &amp; &#39; &lt; \' \n 🙂 👍🏽 | > = - * 1. " “ ” ' ( ) « »
猫 狗 猫狗猫狗猫狗 。 ， 「 」 ... :: :) é é ﬁ THE CAT The Cat Us >>fr<< red Fifteen Été
— … -- n=1,250 /1,250 AB-1's docs\notes.txt USB The_cat ‘ ’"""
PARTS = [
    *WORDS,
    *WORDS,
    *THINGS.split(),
    '<span translate="no">',
    "</span>",
    "{n, plural, one {a}}",
    "\xad",
    "\ufddb",
    "\x07",
]
BETWEEN = [*[" "] * 12, "", "", ". ", ", ", "! ", "? ", ".", "\n", "  ", "\t", "\r\n", "\r", "\xa0"]
TEXTS = st.tuples(
    st.sampled_from([str, str, str, str.upper, str.title]),
    st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from(BETWEEN)).map("".join), max_size=14).map(
        "".join
    ),
).map(lambda drawn: drawn[0](drawn[1]))
EXAMPLES = [
    *["", " ", "the cat sees a dog.", "Contact Us", "The Red Car", "Chat", "chat  dog\n x ", "we we the cat"],
    *[">>fr<< the cat. A dog.", "the cat, " * 40, "the cat " * 40, "猫" * 150, "a" * 300, "a %s b " * 20],
    *["<b>a</b> c " * 6, "It is VERY red, and 31.", "A dog. " * 70],
    *[
        "Fifteen",
        "Été is here. Fifteen Red cars",
        "Fifteens",
        "FifteeN a",
        "Fifteen <b>cat</b>",
        "Fifteen %s",
        "Fifteen a <b>cat</b>",
        "Fifteen Or A Cat",
    ],
]


def options_of(backend, settings):
    return ExportOptions(len(backend.tables), len(backend.tables), 1.0, **settings)


def in_onnx(backend, options):
    graph = OnnxGraph()
    onnx_text.translate(graph, Translator(backend).directions, backend.tokenizer, options, backend.in_graph)
    model = helper.make_model(
        helper.make_graph([], "", [], []), opset_imports=[helper.make_opsetid("", 18)], ir_version=8
    )
    onnx_text.declare(model, graph)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)

    def run(texts):
        found = answers(session, [text.encode() for text in texts])
        codes = [[code for code, bit in WARNING_BITS.items() if bits & bit] for bits in found["warnings"]]
        return found | {"warnings": codes}

    return run


def in_tensorflow(backend, options):
    graph, directions = TfGraph(), Translator(backend).directions
    pieces = TfPieces(graph, TfTokenizer(backend.tokenizer.model_bytes))
    translator = GraphDirections(graph, directions, backend.tokenizer, pieces, options)

    def search(ids):
        return [one.value for one in backend.in_graph(Tensor(graph, ids))]

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def function(text):
        return tensorflow_answers(graph, translator, options.n_best, search, text)

    def run(texts):
        found = {
            name: values.numpy().tolist() for name, values in function(tf.constant(texts, tf.string)).items()
        }
        return found | {
            "translation": [text.decode() for text in found["translation"]],
            "translations": [[text.decode() for text in row] for row in found["translations"]],
            "warnings": [list(filter(None, codes.decode().split(","))) for codes in found["warnings"]],
        }

    return run


@cache
def graph_of(back_end, model):
    return back_end(MODELS[model][0], options_of(*MODELS[model]))


def in_python(model, texts):
    backend, options = MODELS[model][0], options_of(*MODELS[model])
    translator = Translator(backend)
    prepared = translator.prepare(texts, split=options.split, protect=options.patterns or options.protect)
    search = replace(prepared[0].options, n_best=options.n_best)
    return [text.finish(translator.search(text.segments, search)) for text in prepared]


@pytest.mark.parametrize(
    ("back_end", "model"), [*((in_onnx, model) for model in MODELS), (in_tensorflow, "two targets")]
)
@settings(max_examples=25)
@given(st.lists(TEXTS, min_size=12, max_size=12))
@example(EXAMPLES)
@example([""])
@example(["the cat."])
@example(["n=1,250 and 12 {n, plural, one {a}}"])
def test_a_graph_gives_the_texts_warnings_and_confidence_of_the_translator(back_end, model, texts):
    if model == "two targets":
        texts = [[">>fr<< ", ">>tr<< ", ">>TR<<"][len(text) % 3] + text for text in texts]
    found = graph_of(back_end, model)(texts)
    for row, expected in enumerate(in_python(model, texts)):
        scores = [score for score in found["scores"][row] if score > EMPTY_SLOT_BELOW]
        texts_found = found["translations"][row][: len(scores)]
        assert (texts_found, found["warnings"][row]) == (
            [one.text for one in expected.hypotheses],
            expected.warnings,
        ), texts[row]
        assert scores == pytest.approx([one.score for one in expected.hypotheses])
        assert found["confidence"][row] == pytest.approx(expected.confidence, abs=1e-5)
        assert (found["translation"][row], found["source_truncated"][row]) == (
            expected.text,
            expected.source_truncated,
        )


@pytest.mark.parametrize("back_end", [in_onnx, in_tensorflow])
def test_a_text_past_the_limit_or_without_its_language_gets_no_answer_and_spoils_no_other(back_end):
    texts = [
        ">>fr<< a car.",
        "é" * (MAX_LINE_BYTES // 2) + ".",
        "a car.",
        ">>de<< a car.",
        " ",
        ">>tr<< a file.",
    ]
    found = graph_of(back_end, "two targets")(texts)
    assert found["translation"] == [">>fr<< a car.", "", "", "", " ", ">>tr<< a file."]
    assert found["warnings"][:5] == [[], ["too_long"], ["no_language"], ["no_language"], []]
    assert found["source_truncated"] == [False, True, True, True, False, False]
    assert found["confidence"][1:4] == [0, 0, 0]


PATTERNS = [
    r"a|ab",
    r"(ab|a)(c|bcd)?",
    r"a+?b*",
    r"(?i)\bA\w{1,2}\B",
    r"(?<!b)a*(?=c)",
    r"^a.*?d$",
    r"[^a]{2,}|\d",
]


@pytest.fixture(scope="module")
def automaton():
    return Automaton(PATTERNS)


@given(st.text("abcdA1 é", max_size=8))
@settings(max_examples=200)
def test_the_automaton_finds_the_match_that_re_finds(automaton, text):
    classes = [0, *automaton.classes[list(map(ord, text))], 0]
    for number, pattern in enumerate(PATTERNS):
        for start in range(len(text)):
            state, end = automaton.starts[number, classes[start]], None
            for place in range(start, len(text) + 1):
                end = place if automaton.accepts[state, classes[place + 1]] else end
                state = automaton.moves[state, classes[place + 1]]
            match = re.compile(pattern).match(text, start)
            assert (state, end) == (DEAD, match and match.end())


@pytest.mark.parametrize("pattern", [r"(a)\1", r"a(?=bc)", r"a++", r"a{2000}"])
def test_a_pattern_that_no_automaton_can_hold_is_refused_by_name(pattern):
    with pytest.raises(UserError, match=f"{re.escape(pattern)} cannot go into a graph"):
        Automaton([pattern])
