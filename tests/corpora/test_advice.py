"""A flag that an error suggests makes the same command work."""

import re

import pytest

ROWS = [("Good night.", "Bonne nuit."), ("See you soon!", "À bientôt !"), ("Who knows?", "Qui sait ?")]


def rows(template):
    return "".join(template.format(n=n, en=en, fr=fr) + "\n" for n, (en, fr) in enumerate(ROWS, 1))


TUVS = '<tuv xml:lang="en"><seg>{en}</seg></tuv><tuv xml:lang="fr-CA"><seg>{fr}</seg></tuv>'
FAULTS = {
    "languages first": ("a.txt", rows("eng\tfra\t{en}\t{fr}").encode()),
    "ids between": ("a.tsv", rows("{n}\t{en}\t10{n}\t{fr}").encode()),
    "empty column": ("a.tsv", rows("{en}\t\t{fr}\t#{n}").encode()),
    "numbered sentences": ("a.tsv", rows(";{n};{en}").replace(";", "\t").encode()),
    "stray tab": ("a.tsv", (rows("{en}\t{fr}") + "a\tb\tc\n").encode()),
    "json with lists": ("a.jsonl", rows('{{"tags": ["x"], "n": {n}, "q": "{en}", "a": "{fr}"}}').encode()),
    "legacy encoding": ("a.tsv", rows("{en}\t{fr}").encode("cp1252")),
}
COMMANDS = {
    "corpus": "corpus {file}",
    "train": "train --output out --train {file}",
    "validate beside two files": "train --output out --train b.en b.fr --valid {file}",
    "validate beside a table": "train --output out --train b.tsv --valid {file}",
    "train beside two files": "train --output out --train {file} --valid b.en b.fr",
    "score": "score {model} --pairs {file}",
    "evaluate": "evaluate {model} --test {file}",
}


@pytest.fixture(autouse=True)
def sound_corpora(folder):
    for name, template in {"b.en": "{en}", "b.fr": "{fr}", "b.tsv": "{en}\t{fr}"}.items():
        (folder / name).write_text(rows(template.replace("{fr}", "x")))


@pytest.mark.parametrize("line", COMMANDS.values(), ids=COMMANDS)
@pytest.mark.parametrize(("name", "content"), FAULTS.values(), ids=FAULTS)
def test_a_suggested_flag_works(command, folder, onnx_model, line, name, content):
    (folder / name).write_bytes(content)
    words = line.format(file=name, model=onnx_model).split()
    status, messages = command(*words)
    assert status == 2
    [advice] = re.findall(r"--[\w-]+ \S+$", messages)
    assert command(*words, *advice.split())[0] == 0


def test_the_encoding_suggested_for_unmarked_utf16_works(command, folder):
    (folder / "a.tsv").write_bytes(rows("{en}\t{fr}").encode("utf-16-le"))
    assert command("corpus", "a.tsv")[1].endswith("--encoding utf-16-le\n")
    assert command("corpus", "a.tsv", "--encoding", "utf-16-le")[0] == 0


def test_the_suggested_columns_are_those_with_text(command, folder):
    (folder / "a.txt").write_text(rows("eng\tfra\t{en}\t{fr}"))
    assert command("corpus", "a.txt")[1].endswith("--columns 3,4\n")


@pytest.mark.parametrize("line", [COMMANDS["corpus"], COMMANDS["train"], COMMANDS["score"]])
def test_the_way_to_a_higher_line_limit_is_the_command_s_own(command, folder, onnx_model, line):
    (folder / "a.tsv").write_text(rows("{en}\t{fr}\tnote") + f"a\tb\t{'c' * 1_000_000}\n")
    words = line.format(file="a.tsv", model=onnx_model).split()
    advice = command(*words)[1].rpartition(" with ")[2].strip()
    assert advice.startswith("--")
    assert command(*words, *f"{advice}=2000000".split())[0] == 0


def test_the_suggested_variant_of_a_language_works(command, folder):
    unit = "<tu>" + TUVS + '<tuv xml:lang="fr-FR"><seg>x</seg></tuv></tu>'
    (folder / "a.tmx").write_text(f"<tmx><body>{rows(unit)}</body></tmx>")
    words = ["corpus", "a.tmx", "--source-lang", "en", "--target-lang", "fr"]
    assert command(*words)[1].endswith("--target-lang fr-CA\n")
    assert command(*words, "--target-lang", "fr-CA")[0] == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "src,input,tgt,ref,output\na,b,c,d,e\n"),
        ("a.tmx", '<tmx><tu><tuv xml:lang="en"><seg>a</seg></tuv></tu></tmx>'),
    ],
)
def test_languages_are_not_suggested_where_they_cannot_help(command, folder, name, content):
    (folder / name).write_text(content)
    status, messages = command("corpus", name)
    assert status == 2
    assert "-lang" not in messages


@pytest.mark.parametrize(
    "content", [rows("{n}\t{en}\t{fr}"), f"a\t{'b' * 1_000_000}\n"], ids=["columns", "long line"]
)
def test_a_glossary_s_errors_suggest_no_flag_of_the_test_set(command, folder, onnx_model, content):
    (folder / "terms.tsv").write_text(content)
    status, messages = command("evaluate", onnx_model, "--test", "b.tsv", "--glossary", "terms.tsv")
    assert status == 2
    assert "terms.tsv" in messages
    assert "--" not in messages.splitlines()[-1]


@pytest.mark.parametrize(
    "content",
    [f"a = {'[' * 5000}{']' * 5000}", f"a = {'{a = ' * 5000}1{'}' * 5000}", f"{'a.' * 1500}a = 1"],
    ids=["arrays", "tables", "dotted keys"],
)
def test_a_deep_config_file_is_one_error(command, folder, content):
    (folder / "a.toml").write_text(content)
    status, messages = command("train", "--output", "out", "--train", "b.tsv", "--config", "a.toml")
    assert (status, messages.count("\n")) == (2, 1)
    assert "a.toml" in messages


def test_a_deep_manifest_is_one_error(command, folder, onnx_model):
    (folder / "model").mkdir()
    for path in onnx_model.iterdir():
        is_manifest = path.name == "manifest.json"
        (folder / "model" / path.name).write_bytes(b"[" * 100_000 if is_manifest else path.read_bytes())
    status, messages = command("score", "model", "--pairs", "b.tsv")
    assert (status, messages.count("\n")) == (2, 1)
    assert "manifest.json" in messages
