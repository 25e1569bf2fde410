"""`teach` makes pairs with any teacher, drops the damaged ones, and loses nothing when it is stopped."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s import UserError, open_corpus, teach
from keras_s2s.cli.main import run
from keras_s2s.teaching import Command
from tests.scripted import scripted

TEXTS = [f"the cat sees {number} dogs" for number in range(1, 301)]
PAIRS = [(text, text.upper()) for text in TEXTS]


def shout(texts):
    return [text.upper() for text in texts]


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    # As Windows saves it.
    (tmp_path / "in.txt").write_text("\r\n".join([*TEXTS[:9], "", *TEXTS[9:]]), encoding="utf-8-sig")
    return lambda *words: (run(["teach", "--input", "in.txt", *map(str, words)]), capfd.readouterr().err)


@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.gz", "a.jsonl"])
def test_a_model_translates_backward_into_a_table_that_names_its_languages(onnx_model, tmp_path, name):
    taught = teach(onnx_model, ["the cat.", " ", "a\tdog."], output=tmp_path / name, backward=True)
    corpus = open_corpus(tmp_path / name)
    assert (corpus.source_lang, corpus.target_lang, taught.lines, taught.finished) == ("fr", "en", 3, True)
    assert list(corpus) == [("le chat.", "the cat."), ("un chien.", "a dog.")]


def test_a_models_warning_drops_a_pair_unless_it_is_only_unsure(tmp_path):
    teacher, texts = (
        scripted(swaps=[{"1": "2", "▁the": "▁a", "▁is": "▁a"}]),
        ["the cat.", "the dog.", "is 31 red."],
    )
    assert [one.warnings for one in teacher.translate_detailed(texts)] == [[], ["unsure"], ["number"]]
    assert teach(teacher, texts, output=tmp_path / "a.tsv").dropped == {"number": 1}
    assert [source for source, _ in open_corpus(tmp_path / "a.tsv")] == texts[:2]


DAMAGED = {
    "blank": ("a cat", " "),
    "unknown": ("a naïve cat", "un chat na<unk>f"),
    "untranslated": ("then the cat sat on the mat", "puis the cat sat on the tapis"),
    "number": ("it has 1,250 cats", "il a 1 520 chats"),
    "repeats": ("a big cat", "un gros gros chat"),
    "length": ("the cat that we saw by the river last night is now asleep", "le chat"),
}
SOUND = {"Tom Smith": "Tom Smith", "it has 12,500 cats": "il a 12 500 chats", "we wash": "nous nous lavons"}


@pytest.mark.parametrize("fault", DAMAGED)
def test_each_fault_of_an_outside_teacher_is_counted_unless_it_is_kept(tmp_path, fault):
    table = SOUND | dict([DAMAGED[fault]])
    given = {"teacher": lambda texts: map(table.get, texts), "texts": table.keys(), "source_lang": "en"}
    taught = teach(**given, target_lang="fr", output=tmp_path / "a.tsv")
    assert (taught.dropped, list(open_corpus(tmp_path / "a.tsv"))) == ({fault: 1}, list(SOUND.items()))
    assert teach(**given, target_lang="fr", output=tmp_path / "b.tsv", keep=[fault]).pairs == 4


@given(st.lists(st.text("ab\"',;|#12 é", min_size=1).filter(str.strip), min_size=1, max_size=6))
def test_training_reads_the_pairs_that_were_written(tmp_path_factory, texts):
    path, texts = tmp_path_factory.mktemp("taught") / "a.tsv", [" ".join(text.split()) for text in texts]
    teach(shout, texts, output=path, keep=["untranslated", "repeats"])
    assert list(open_corpus(path)) == [(text, text.upper()) for text in texts]


def test_a_stopped_job_goes_on_without_a_lost_repeated_or_torn_pair(tmp_path):
    path, asked = tmp_path / "a.tsv.gz", []

    def teacher(texts):
        asked.append(texts)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return shout(texts)

    first = teach(teacher, TEXTS, output=path, max_minutes=0)
    assert (first.finished, list(open_corpus(path))) == (False, PAIRS[: first.pairs])
    with pytest.raises(KeyboardInterrupt):
        teach(teacher, TEXTS, output=path)
    with path.open("ab") as file:
        file.write(gzip.compress(b"half a pair")[:15])
    assert teach(teacher, TEXTS, output=path).finished
    assert list(open_corpus(path)) == PAIRS
    assert [text for texts in asked[:2] + asked[3:] for text in texts] == TEXTS
    assert teach(teacher, [*TEXTS, "one more"], output=path).pairs == len(PAIRS) + 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"texts": TEXTS[1:]}, "another text"),
        ({"backward": True}, "another direction"),
        ({"teacher": Command("rev")}, "another teacher"),
        ({"added": "my own\tpair\n"}, "has been changed"),
        ({"output": "mine.tsv"}, "would be lost"),
    ],
)
def test_a_table_that_is_not_this_jobs_is_left_alone(tmp_path, monkeypatch, change, cause):
    monkeypatch.chdir(tmp_path)
    job = {"teacher": shout, "texts": TEXTS, "output": "a.tsv"}
    teach(**job)
    (tmp_path / "mine.tsv").write_text("cat\tchat\n")
    with (tmp_path / "a.tsv").open("a") as file:
        file.write(change.pop("added", ""))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UserError, match=cause):
        teach(**job | change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sed '/ 200 /d' | tr a-z A-Z", "lines and gave back"),
        ("sed '/ 200 /p' | tr a-z A-Z", "lines and gave back"),
        ('tr a-z A-Z | awk \'/ 200 / {print "no memory" > "/dev/stderr"; exit 1} 1\'', "status 1: no memory"),
    ],
    ids=["fewer", "more", "dies"],
)
def test_a_failing_command_shifts_no_pair_and_a_mended_one_goes_on(command, tmp_path, line, cause):
    status, messages = command("--command", line, "--output", "a.tsv")
    assert status == 2 and cause in messages and "are saved" in messages
    saved = list(open_corpus(tmp_path / "a.tsv"))
    assert saved and saved == PAIRS[: len(saved)]
    assert command("--command", "tr a-z A-Z", "--output", "a.tsv")[0] == 0
    assert list(open_corpus(tmp_path / "a.tsv")) == PAIRS


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--command", "no-such-program"], "status 127"),
        (["--command", "cat"], "--keep"),
        (["--command", "cat", "--beam-size", "2"], "--beam-size is for a model"),
        (["--command", "cat", "--keep", "all"], "--keep takes"),
        ([], "either MODEL or --command"),
        (["nowhere"], "nowhere"),
    ],
)
def test_a_mistake_leaves_no_file(command, tmp_path, words, cause):
    status, messages = command(*words, "--output", "a.tsv")
    assert status == 2 and cause in messages.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]
