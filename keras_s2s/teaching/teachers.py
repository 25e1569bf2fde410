"""The kinds of teacher, and how a damaged translation is known from each."""

import contextlib
import io
import logging
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from keras_s2s.artifacts.files import RUN_MANIFEST, find_model
from keras_s2s.corpora.files.lines import read_lines
from keras_s2s.errors import RunError, UserError, each_text, named
from keras_s2s.runtime import Translator
from keras_s2s.text.conventions import OFTEN_DOUBLED
from keras_s2s.text.directions import target_langs
from keras_s2s.text.languages import Languages, disagree, same_language
from keras_s2s.text.numbers import ANY_NOTATION, Values
from keras_s2s.text.repeats import repeats_itself
from keras_s2s.text.warnings import WARNINGS
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)

Function = Callable[[list[str]], Iterable[str]]
FAULTS = {
    **{
        code: WARNINGS[code]
        for code in ("cut", "limit", "repeats", "number", "forced", "unreadable", "untranslated")
    },
    "unknown": "with an unknown piece",
    "length": "of an odd length",
    "blank": "left blank",
}
_UNKNOWN = re.compile("<unk>|\\[UNK\\]|[\u2047\ufffd]")
_FIVE_WORDS = re.compile(r"(?<!\S)(?=((?:[^\W\d_]+ ){4}[^\W\d_]+))")
_VALUES = Values(ANY_NOTATION)


@dataclass(frozen=True)
class Command:
    """A teacher that is a shell command. It is run for each batch, and must write as many lines as it reads.

    Args:
        line: The command. The texts reach it only on its standard input, in UTF-8.

    Example:
        >>> Command("tr a-z A-Z")(["the cat"])
        ['THE CAT']
    """

    line: str

    def __call__(self, texts: list[str]) -> list[str]:
        given = "".join(f"{text}\n" for text in texts).encode()
        done = subprocess.run(self.line, shell=True, input=given, capture_output=True, check=False)
        if status := done.returncode:
            last_words = done.stderr.decode(errors="replace").strip().splitlines()[-3:]
            ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            raise UserError(" ".join([f"the command {ending}{':' * bool(last_words)}", *last_words]))
        return list(read_lines(io.BytesIO(done.stdout), name="the command's output"))


@dataclass(frozen=True)
class Teacher:
    name: str  # which tells it from another
    languages: Languages
    translate: Callable[
        [list[str]], list[tuple[str, list[str]]]
    ]  # each text with the faults that it knows of
    changes_language: bool = True  # as far as is known

    def lessons(self, texts: list[str]) -> list[tuple[str, list[str]]]:
        """Each text's translation, and its codes of `FAULTS`, but for `length`."""
        found = []
        for text, (output, faults) in zip(texts, self.translate(texts), strict=True):
            plain = normalise(output)
            signs = {
                "blank": not plain,
                "unknown": len(_UNKNOWN.findall(plain)) > len(_UNKNOWN.findall(text)),
                "untranslated": self.changes_language and self._is_left_as_it_was(text, plain),
            }
            found.append(
                (" ".join(output.replace("\t", " ").splitlines()), [*filter(signs.get, signs), *faults])
            )
        return found

    def _is_left_as_it_was(self, text: str, output: str) -> bool:
        """Names pass through any translation, but not a row of ordinary words in another language."""
        rows = _FIVE_WORDS.findall(text) if disagree(self.languages, self.languages[::-1]) else []
        return text == output != text.title() or any(row.islower() and row in output for row in rows)


def of_function(function: Function, languages: Languages) -> Teacher:
    def translate(texts: list[str]) -> list[tuple[str, list[str]]]:
        outputs = list(each_text(function(list(texts)), "the teacher's result"))
        if len(outputs) != len(texts):
            raise UserError(f"the teacher was given {len(texts)} lines and gave back {len(outputs)}")
        return [
            (output, _faults(text, normalise(output))) for text, output in zip(texts, outputs, strict=True)
        ]

    name = function.line if isinstance(function, Command) else getattr(function, "__qualname__", "")
    return Teacher(name, languages, translate, not same_language(*languages))


def _faults(text: str, output: str) -> list[str]:
    signs = {
        "number": _VALUES(text) - _VALUES(output),
        "repeats": repeats_itself(text, OFTEN_DOUBLED, output),
    }
    return list(filter(signs.get, signs))


def of_model(model: Translator, name: str, languages: Languages, beam_size: int | None) -> Teacher:
    own = model.info.source_lang, model.info.target_lang
    if disagree(languages, own):
        raise UserError(
            f"the teacher translates from {own[0]}, so it cannot honour {named('source_lang', languages[0])}"
        )

    def translate(texts: list[str]) -> list[tuple[str, list[str]]]:
        # A translation that it is only unsure of stays, as the hard sentences teach most.
        found = model.translate_detailed(texts, beam_size=beam_size)
        return [(one.text, [code for code in one.warnings if code in FAULTS]) for one in found]

    languages = own[0] or languages[0], own[1] or languages[1]
    return Teacher(f"{name} {own[1]} {beam_size}", languages, translate, model.task.changes_language)


@contextlib.contextmanager
def loaded(
    path: str | os.PathLike[str], target_lang: str | None, device: str | None, is_long: bool
) -> Iterator[Translator]:
    """For a long job on a CPU, a run folder is first exported, which is several times as fast."""
    with tempfile.TemporaryDirectory() as scratch:
        if is_long and (find_model(path) / RUN_MANIFEST).exists():
            from keras_s2s.artifacts.run_folder import RunFolder
            from keras_s2s.exporters import export
            from keras_s2s.runtime.backends.tensorflow_device import has_gpu

            try:
                if not has_gpu(device):
                    output, target_lang = (
                        Path(scratch, "onnx"),
                        target_lang if target_langs(RunFolder(path)) else None,
                    )
                    path = export(
                        path, format="onnx", output=output, int8=True, shortlist=True, target_lang=target_lang
                    )
            except RunError as error:
                logger.warning("the teacher translates more slowly, without an export: %s", error)
        yield Translator.load(path, device=device)
