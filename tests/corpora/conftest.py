import pytest

from keras_s2s.cli.main import run


class ReadEverything(BaseException):
    """Ends `train` once it has read its corpora."""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(folder, capfd):
    """Runs a command line, and gives its status and messages. `train` leaves its pairs in `command.read`."""

    def read_and_stop(*arguments):
        run_command.read = [list(corpora[0]) if corpora else None for corpora in arguments[:2]]
        run_command.mixed = [(share, list(corpus)) for share, corpus in arguments[4]]
        run_command.watched = [*map(list, arguments[5])]
        raise ReadEverything

    def run_command(*words):
        with pytest.MonkeyPatch.context() as patch:
            if words[0] == "train":
                patch.setattr("keras_s2s.trainer.run.read_training_data", read_and_stop)
            try:
                status = run(list(map(str, words)))
            except ReadEverything:
                status = 0
        return status, capfd.readouterr().err

    return run_command
