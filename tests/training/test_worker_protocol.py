import sys
import textwrap
from pathlib import Path

import pytest

from training.benchmarks import worker_protocol
from training.benchmarks.worker_protocol import Worker, WorkerError


def worker(body, before=""):
    """A worker whose translator has this body. It starts without site-packages, as in a bare environment."""
    program = [
        "import os, sys, time",
        f"sys.path.insert(0, {str(Path(worker_protocol.__file__).parent)!r})",
        "from worker_protocol import serve",
        before,
        "def translate(texts):",
        textwrap.indent(body, "    "),
        "serve(translate)",
    ]
    return Worker([sys.executable, "-S", "-c", "\n".join(program)])


def test_any_text_survives_the_round_trip():
    with worker("return [text[::-1] for text in texts]") as reverser:
        outputs, _ = reverser.translate(["Füße", "", "a\nb\r", '猫\u2028"', "x" * 200_000])
        assert outputs == ["eßüF", "", "\rb\na", '"\u2028猫', "x" * 200_000]
        assert reverser.translate([])[0] == []


def test_output_of_libraries_is_not_taken_for_a_reply():
    noise = "print('{}', flush=True); os.write(1, b'\\xff no line end')"
    with worker(f"{noise}\nreturn texts", before=noise) as noisy:
        assert noisy.translate(["a"])[0] == ["a"]
        assert noisy.translate(["b"])[0] == ["b"]


def test_the_time_covers_the_translation_but_not_the_start_up():
    with worker("time.sleep(0.02)\nreturn texts", before="time.sleep(1)") as slow:
        _, seconds = slow.translate(["a"])
    assert 0.02 <= seconds < 1


def test_latencies_time_one_sentence_a_call():
    with worker("(text,) = texts\ntime.sleep(float(text))\nreturn texts") as sleeper:
        short, long = sleeper.latencies(["0", "0.3"])
    assert short < 0.3 <= long


def test_a_worker_that_cannot_start_is_reported_with_its_status():
    with pytest.raises(WorkerError, match="exited with status 3"), worker("pass", before="sys.exit(3)"):
        pass


def test_a_crash_is_reported_on_every_call_and_shows_its_cause(capfd):
    with worker("raise ValueError('no such model')") as broken:
        for _ in range(2):
            with pytest.raises(WorkerError, match="exited with status 1"):
                broken.translate(["a"])
    assert "no such model" in capfd.readouterr().err


def test_a_translator_that_drops_sentences_is_refused():
    with worker("return texts[1:]") as lossy, pytest.raises(WorkerError, match="2 translations for 3"):
        lossy.translate(["a", "b", "c"])


def test_leaving_the_context_ends_the_worker(tmp_path):
    farewell = tmp_path / "ended"
    with worker("return texts", before=f"import atexit; atexit.register(os.mkdir, {str(farewell)!r})"):
        assert not farewell.exists()
    assert farewell.exists()
