"""Training a student on a teacher's translations (Kim and Rush, 2016), so that greedy search will do."""

import math
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np

from keras_s2s import trainer
from keras_s2s.artifacts.run_folder import MANIFEST, WEIGHTS, RunFolder
from keras_s2s.config import Config, ConfigSource, Overrides, load_config
from keras_s2s.corpora import Corpus, ReadOptions
from keras_s2s.corpora.direction import training_corpora
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.record_files import JsonLinesCorpus
from keras_s2s.corpora.memory import Pairs, source_of
from keras_s2s.errors import UserError, named
from keras_s2s.limits import DEFAULT_BEAM_SIZE
from keras_s2s.teaching.lessons import teach
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.directions import direction_into, directions_of
from keras_s2s.text.sides import LETTERS, units
from keras_s2s.trainer.cluster import hide_unwanted_gpus
from keras_s2s.trainer.data.training_data import TrainingData, read_training_data
from keras_s2s.trainer.planning.hardware import prefer_onednn
from keras_s2s.trainer.resuming import locked
from keras_s2s.trainer.state import TrainingResult

_TEACHING_SHARE = 0.25
_STUDENT_WIDTH = 0.75
_POOL_PAIRS = 100_000
# A corpus is made up to this many times its size, but not past this many sources.
_TIMES, _ENOUGH = 12, 400_000


def distill(
    run: str | os.PathLike[str],
    *,
    output: str | os.PathLike[str],
    train: Pairs,
    valid: Pairs | None = None,
    reading: ReadOptions | None = None,
    config: ConfigSource | None = None,
    set: Overrides = (),
    max_minutes: float | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    device: str | None = None,
) -> TrainingResult:
    """Train a smaller model on what `run` makes of a corpus's sources, or resume doing so.

    The student searches with a beam of one by default, and so do its exports.

    Args:
        run: The teacher: a run folder, or an ensemble.
        output: The student's run folder. It also keeps the teacher's translations.
        train: The teacher's training pairs, in any form that `train` takes.
        valid: Pairs to validate on, with their own targets. By default some of `train` are held out.
        reading: How to read those two.
        config: The student's settings, as for `train`.
        set: Settings that win over `config`.
        max_minutes: Wall time in all. The teacher has at most a quarter, and the student the rest.
        max_steps: Updates to train the student for.
        seed: The student's.
        device: "cpu" or "gpu", for both.

    Example:
        >>> from keras_s2s import Translator
        >>> pairs = [("the cat.", "le chat."), ("a dog.", "un chien.")]
        >>> student = distill("runs/a", output="runs/b", train=pairs, valid=pairs[:1], max_steps=2)
        >>> Translator.load("runs/b").info.beam_size
        1
    """
    teacher, folder = RunFolder(run), Path(output)
    given = load_config(config, set).with_training(max_minutes=max_minutes, max_steps=max_steps, seed=seed)
    settings, minutes = _student_of(teacher, given), given.training.max_minutes
    teacher.load_weights()
    pairs = source_of(train, named("train")), None if valid is None else source_of(valid, named("valid"))
    reading = replace(reading or ReadOptions(), max_line_bytes=settings.data.max_line_bytes)
    corpora = training_corpora(*pairs, reading, teacher)
    # A teacher with several targets teaches that of the corpus.
    language = corpora[0].target_lang if len(directions_of(teacher)) > 1 else None
    direction = direction_into(teacher, language) if language else teacher
    with locked(folder):
        data = read_training_data(corpora[:1], [*filter(None, corpora[1:])], settings.data, folder)
        with closing(data.store):
            inputs = (teacher.path / WEIGHTS).read_bytes() + data.fingerprint.encode()
            lessons = folder / f"taught-{zlib.crc32(inputs):08x}.jsonl"
            if not (folder / MANIFEST).exists():
                prefer_onednn()
                hide_unwanted_gpus(device)
                teach(
                    teacher.path,
                    sources_to_teach(data, (teacher.conventions or Conventions()).source),
                    output=lessons,
                    target_lang=language,
                    max_minutes=minutes and _TEACHING_SHARE * minutes,
                    beam_size=max(DEFAULT_BEAM_SIZE, teacher.beam_size),
                    device=device,
                )
            elif not lessons.exists():
                raise UserError(
                    f"{folder} holds a run that was not distilled from {teacher.path} and this corpus; "
                    f"choose another {named('output')}"
                )
    if minutes:
        settings = settings.updated({"training.max_minutes": (1 - _TEACHING_SHARE) * minutes})
    result = trainer.train(
        folder,
        train=_read_lessons(lessons, reading.max_line_bytes),
        valid=data.valid,
        source_lang=direction.source_lang or data.source_lang,
        target_lang=direction.target_lang or data.target_lang,
        config=settings.settings(only_given=True),
        device=device,
    )
    if teacher.credits and RunFolder.is_run(folder):
        student = RunFolder(folder)
        student.save_manifest(student.manifest.model_copy(update={"credits": teacher.credits}))
    return result


def _student_of(teacher: RunFolder, given: Config) -> Config:
    heads, own = given.model.heads, teacher.config
    share = 1 if teacher.is_ensemble else _STUDENT_WIDTH
    width = given.model.width or heads * math.ceil(share * (own.model.width or 1) / heads)
    defaults = {
        "model.width": width,
        "model.max_tokens": own.model.max_tokens,
        "model.beam_size": 1,
        "tokenizer.kind": own.tokenizer.kind,
        "tokenizer.vocab_size": None if own.tokenizer.kind == "symbols" else own.tokenizer.vocab_size,
    }
    if teacher.is_ensemble:  # One member already does only a part of the teacher's work.
        defaults |= {
            f"model.{name}": getattr(own.model, name) for name in ("encoder_layers", "decoder_layers")
        }
    # A narrow model would otherwise get layers that cost as much as its teacher's.
    if own.model.feed_forward:
        defaults |= {"model.feed_forward": True, "model.encoder_units": width // 2}
        if own.model.copy and given.model.copy is not False and given.model.attention != "none":
            defaults["model.lexical"] = True
    return given.updated(defaults | given.settings(only_given=True))


def _read_lessons(path: Path, max_line_bytes: int) -> Corpus:
    """Their layout is known. Guessing at it would take dates or numbers for a column of ids."""
    return JsonLinesCorpus(CorpusFile(path, ReadOptions(columns="1,2", max_line_bytes=max_line_bytes)))


def sources_to_teach(data: TrainingData, side: str) -> Iterator[str]:
    """The corpus's own, shuffled, as time may end before they do; then new ones. None is validated on.

    A teacher knows its training pairs by heart. Only on other text does it show what it has learned.
    """
    seen, size = {hash(source) for source, _ in data.valid}, len(data.indices)
    own = (source for source, _ in data.store.stream(np.random.default_rng(0).permutation(data.indices)))
    pool = [source for source, _ in data.sample(_POOL_PAIRS)]
    for source in chain(own, crossed(pool, side, min(_TIMES * size, _ENOUGH) - size)):
        if hash(source) not in seen:
            seen.add(hash(source))
            yield source


def crossed(texts: Sequence[str], side: str, count: int) -> Iterator[str]:
    """The start of one text and the end of another, joined at a word or letter that both have."""
    rows, random = [row for text in texts if (row := units(text, side))], Random(0)
    places = defaultdict(list)
    for row in rows:
        for place, unit in enumerate(row):
            places[unit].append((row, place))
    longest = max(map(len, rows), default=0)
    for _ in range(count if rows else 0):
        first = random.choice(rows)
        cut = random.randrange(len(first))
        second, place = random.choice(places[first[cut]])
        if cut + len(second) - place <= longest:
            yield ("" if side == LETTERS else " ").join(first[:cut] + second[place:])
