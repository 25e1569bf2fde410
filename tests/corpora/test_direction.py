import pytest

FORWARD, BACKWARD = [("a cat", "un chat")], [("un chat", "a cat")]
FILES = {
    "forward.tsv": "en\tfr\na cat\tun chat\n",
    "backward.tsv": "French\tEnglish\nun chat\ta cat\n",
    "backward.jsonl": '{"translation": {"fr": "un chat", "en": "a cat"}}\n',
    "other.tsv": "de\tfr\nKatze\tchat\n",
    "a.en": "a cat\n",
    "a.fr": "un chat\n",
}


@pytest.fixture
def train(command, folder):
    for name, content in FILES.items():
        (folder / name).write_text(content)
    return lambda flags, *more: command("train", "--output", "out", *flags.split(), *more)


@pytest.mark.parametrize(
    ("flags", "pairs"),
    [
        ("--train forward.tsv --valid backward.tsv", FORWARD),
        ("--train a.en a.fr --valid backward.jsonl", FORWARD),
        ("--train backward.tsv --valid forward.tsv", BACKWARD),
    ],
)
def test_validation_follows_the_training_pairs(train, command, flags, pairs):
    assert train(flags)[0] == 0
    assert command.read == [pairs, pairs]


@pytest.mark.parametrize("valid", ["a.fr a.en", "backward.tsv --columns 1,2"])
def test_validation_that_is_bound_to_run_backwards_is_refused(train, valid):
    status, messages = train(f"--train forward.tsv --valid {valid}")
    assert status == 2
    assert "would validate fr to en, but the training pairs are en to fr" in messages


def test_fine_tuning_follows_the_parent_unless_told_otherwise(train, command, run_folder):
    train("--train backward.tsv --valid backward.jsonl --init-from", run_folder)
    assert command.read == [FORWARD, FORWARD]
    _, messages = train("--train forward.tsv --source-lang fr --init-from", run_folder)
    assert command.read == [BACKWARD, None]
    assert "the pairs are fr to en, but the model translates en to fr" in messages


def test_fine_tuning_may_go_on_to_another_language(train, command, run_folder):
    assert train("--train other.tsv --init-from", run_folder)[0] == 0
    assert command.read == [[("Katze", "chat")], None]


def test_columns_that_neither_corpus_has_are_refused(train):
    status, messages = train("--train forward.tsv --valid backward.tsv --columns 2,3")
    assert status == 2
    assert "forward.tsv has no column 3" in messages


def test_each_corpus_of_mix_and_also_valid_may_be_one_file_or_two(command, folder):
    for name, text in {
        "new.tsv": "en\tfr\nSave\tEnregistrer\n",
        "old.tsv": "fr\ten\nOui\tYes\n",
        "more.en": "No\n",
        "more.fr": "Non\n",
    }.items():
        (folder / name).write_text(text)
    further = "--mix 0.2 more.en more.fr --mix 0.3 old.tsv --also-valid old.tsv --also-valid more.en more.fr"
    assert command("train", "--train", "new.tsv", *further.split(), "--output", "run")[0] == 0
    assert command.mixed == [(0.2, [("No", "Non")]), (0.3, [("Yes", "Oui")])]
    assert command.watched == [[("Yes", "Oui")], [("No", "Non")]]
    status, messages = command(
        "train", "--train", "new.tsv", "--mix", "0.2", "more.fr", "more.en", "--output", "run"
    )
    assert status == 2 and "more.fr" in messages
