"""Format directives. Whether an output is valid is for the languages themselves to say."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s.text.messages import Message, with_access_key, without_access_key


def in_order(text, flag, *order):
    return Message(text, [flag]).restored(" ".join(f"⟦{index}⟧" for index in order))


@pytest.mark.parametrize(
    ("flag", "text", "swapped"),
    [
        ("c-format", "%s of %lu", "%2$lu %1$s"),
        ("c-format", "%s of %s", "%2$s %1$s"),
        ("c-format", "%-*.*s or %<PRIu64>", "%4$<PRIu64> %3$-*1$.*2$s"),
        ("c-format", "%'d of % 5.2f", "%2$ 5.2f %1$'d"),
        ("c-format", "%s: %m", "%m %s"),
        ("c-format", "%2$s of %1$d", "%1$d %2$s"),
        ("c-format", "% 1% of %d", "%d % 1%"),
        ("c-format", "%d%%", "%% %d"),
        ("java-printf-format", "%,d at %tH", "%2$tH %1$,d"),
        ("java-printf-format", "%s%n", "%n %s"),
        ("python-format", "%(a)s of %(b)d", "%(b)d %(a)s"),
        ("python-brace-format", "{} of {:>{width}}", "{1:>{width}} {0}"),
        ("csharp-format", "{0} of {1:N2}", "{1:N2} {0}"),
        ("qt-format", "%1 of %L2", "%L2 %1"),
        ("sh-format", "$a of ${b}", "${b} $a"),
        ("python-format", "%s of %s", None),
        ("lisp-format", "~A of ~D", None),
        ("gcc-internal-format", "%<a %s", "%s %<"),
        ("no-c-format", "%s of %d", None),
    ],
)
def test_directives_that_change_places_are_numbered_or_else_refused(flag, text, swapped):
    assert in_order(text, flag, 1, 0) == swapped
    assert Message(text, [flag]).restored(Message(text, [flag]).tagged) == text


@pytest.mark.parametrize(
    ("flag", "text", "translation"),
    [
        ("c-format", "%s", "rien"),
        ("c-format", "%s", "⟦0⟧ ⟦0⟧"),
        ("c-format", "%d percent", "⟦0⟧ % de"),
        ("c-format", "%d percent", "⟦0⟧ %"),
        ("python-brace-format", "{a}", "⟦0⟧ }"),
        ("qt-format", "%1 x", "⟦0⟧0"),
        ("sh-format", "$a x", "⟦0⟧e"),
        ("", "\x1b[1mbold\x1b[0m", "⟦1⟧gras⟦0⟧"),
    ],
)
def test_a_translation_that_a_program_would_misread_is_refused(flag, text, translation):
    assert Message(text, [flag]).restored(translation) is None


def test_java_doubles_its_apostrophes():
    message = Message("can''t open {0}", ["java-format"])
    assert (message.tagged, message.restored("n'ouvre ⟦0⟧")) == ("can't open ⟦0⟧", "n''ouvre {0}")


@given(st.integers(1, 6).flatmap(lambda count: st.permutations(range(count))))
def test_each_argument_lands_where_its_tag_went(order):
    restored = in_order("{}-" * len(order), "python-brace-format", *order)
    assert restored.format(*range(len(order))) == " ".join(map(str, order))


@pytest.mark.parametrize(
    ("label", "shown", "translation", "marked"),
    [
        ("_Open", "Open", "Ouvrir", "_Ouvrir"),
        ("Save &As", "Save As", "Enregistrer sous", "&Enregistrer sous"),
        ("E~xit", "Exit", "Fermer aux", "Fermer au~x"),
        ("_Write", "Write", "Écrire", "É_crire"),
        ("_File", "File", "文件", "文件(_F)"),
    ],
)
def test_an_access_key_moves_to_a_letter_of_the_translation(label, shown, translation, marked):
    text, key = without_access_key(label)
    assert (text, with_access_key(translation, key, [])) == (shown, marked)


@pytest.mark.parametrize(
    "text",
    ["Set max_size", "_exit failed", "A &amp; B", "R&D", "Q & A", "An _odd_ word", "See ~/a", "No _GLOBAL"],
)
def test_other_underscores_and_ampersands_are_no_access_keys(text):
    assert without_access_key(text) == (text, "")
