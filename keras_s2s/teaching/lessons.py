"""`teach`: translate plain text in batches, and add the sound pairs to a file that can be gone on with."""

import contextlib
import json
import logging
import math
import os
import time
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from pathlib import Path
from statistics import median

from xopen import xopen

from keras_s2s.artifacts.files import path_lock, write_whole
from keras_s2s.corpora.files.lines import read_lines
from keras_s2s.errors import UserError, each_text, named, require_range
from keras_s2s.runtime import Translator
from keras_s2s.teaching import teachers
from keras_s2s.teaching.teachers import FAULTS, Function, Teacher
from keras_s2s.text.languages import Languages, same_language
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)

# A batch is what a stop can lose. It grows until it lasts long enough to outweigh a command's start-up.
_FIRST_BATCH, _GROWTH, _LARGEST_BATCH = 32, 4, 20_000
_SHORTEST_SECONDS, _LONGEST_SECONDS, _START_UPS = 10, 120, 20
# With fewer lines or minutes, exporting the teacher takes longer than its speed gives back.
_LINES_TO_EXPORT, _MINUTES_TO_EXPORT = 10_000, 4
# A translation is odd if it is this many times longer or shorter than usual. Short texts count as longer.
_ODD_LENGTH, _ADDED_CHARACTERS = 2, 15


@dataclass
class Taught:
    """What `teach` returns. The counts take in earlier calls that it went on from.

    Args:
        lines: How many lines of the text are done, blank ones included.
        pairs: How many of those became pairs.
        dropped: How many translations were dropped, by their first fault.
        finished: Whether the text has come to its end.
    """

    lines: int = 0
    pairs: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    finished: bool = False


@dataclass
class _Record(Taught):
    """Kept beside the output, and written after it. So what it counts is whole, and the rest is cut off."""

    backward: bool = False
    header: list[str] = field(default_factory=list)
    teacher_crc32: int = 0
    text_crc32: int = 0
    output_bytes: int = 0
    output_crc32: int = 0
    usual_ratio: float = 0.0  # of a translation's length to its text's


def teach(
    teacher: str | os.PathLike[str] | Translator | Function,
    texts: str | os.PathLike[str] | Iterable[str],
    *,
    output: str | os.PathLike[str],
    backward: bool = False,
    source_lang: str | None = None,
    target_lang: str | None = None,
    max_minutes: float | None = None,
    keep: Collection[str] = (),
    beam_size: int | None = None,
    device: str | None = None,
) -> Taught:
    """Make pairs from plain text, or go on where the same call stopped. Damaged ones are dropped.

    Args:
        teacher: A model, as its path or its `Translator`, or a function from a list of texts to as many.
        texts: The texts, or a file with one on each line.
        output: The table to write, tab-separated unless its name has `.jsonl`.
        backward: Whether the translations are the pairs' sources, and the texts their targets.
        source_lang: The language of `texts`, for the table's header. A model knows its own.
        target_lang: The language that the teacher translates into. It chooses among a model's.
        max_minutes: When to stop, if the text has not ended.
        keep: Faults that are none in this task, such as "number" where numbers are spelt out.
        beam_size: For a model; by default its own.
        device: For a model's path, "cpu" or "gpu".

    Example:
        >>> teach("exports/a", ["the cat.", "a dog."], output="taught.tsv").pairs
        2
        >>> print(Path("taught.tsv").read_text().replace("\\t", " | "), end="")
        en | fr
        the cat. | le chat.
        a dog. | un chien.
    """
    require_range("max_minutes", max_minutes, 0)
    deadline = math.inf if max_minutes is None else time.monotonic() + 60 * max_minutes
    if unknown := [code for code in keep if code not in FAULTS]:
        raise UserError(f"{named('keep')} takes {', '.join(FAULTS)}, not {unknown[0]!r}")
    given = read_lines(Path(texts)) if isinstance(texts, str | os.PathLike) else each_text(texts, "texts")
    lines, languages, path = map(normalise, given), (source_lang, target_lang), Path(output)
    with contextlib.ExitStack() as stack:
        record = stack.enter_context(_resumed(path, lines))
        ahead = list(islice(lines, _LINES_TO_EXPORT))
        if callable(teacher):
            if option := "beam_size" if beam_size else "device" if device else None:
                raise UserError(f"{named(option)} is for a model, and not for a command or a function")
            chosen = teachers.of_function(teacher, languages)
        else:
            name = teacher.info.path if isinstance(teacher, Translator) else Path(teacher)
            if not isinstance(teacher, Translator):
                is_long = (
                    len(ahead) == _LINES_TO_EXPORT and deadline - time.monotonic() > 60 * _MINUTES_TO_EXPORT
                )
                teacher = stack.enter_context(teachers.loaded(teacher, target_lang, device, is_long))
            model = teacher.into(target_lang) if teacher.target_langs else teacher
            chosen = teachers.of_model(model, str(name.resolve()), languages, beam_size)
        _check_continues(record, chosen, backward, path, has_more=bool(ahead))
        try:
            _work(chosen, chain(ahead, lines), record, path, keep, deadline)
        except UserError as error:
            saved = f"; the first {record.lines:,} lines are saved, and the same call goes on from there"
            raise UserError(f"{error}{saved * bool(record.lines)}") from error
        _report(record, path)
        if not record.pairs:
            raise UserError(f"no line of the text gave a pair; {named('keep')} lets a kind of fault through")
    return Taught(record.lines, record.pairs, record.dropped, record.finished)


def record_of(output: Path) -> Path:
    return output.with_name(f".{output.name}.progress")


@contextlib.contextmanager
def _resumed(path: Path, lines: Iterator[str]) -> Iterator[_Record]:
    """Takes the output, and reads `lines` as far as it has them. One that stays without a pair is removed."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is no ordinary file, which {named('output')} must be, to be gone on with")
    try:
        path.open("ab").close()
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    record = _Record()
    with path_lock(path) as refusal:
        if isinstance(refusal, BlockingIOError):
            raise UserError(
                f"another teacher is writing {path}; stop it, or choose another {named('output')}"
            )
        if path.stat().st_size:
            record = _checked_record(path, lines)
            os.truncate(path, record.output_bytes)
        try:
            yield record
        finally:
            if not record.pairs:
                path.unlink()
                record_of(path).unlink(missing_ok=True)


def _checked_record(path: Path, lines: Iterator[str]) -> _Record:
    way_out = f"choose another {named('output')}, or delete it"
    try:
        record = _Record(**json.loads(record_of(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise UserError(
            f"{path} has no record of teaching to go on from, and would be lost; {way_out}"
        ) from None
    # Only a batch that was stopped half way can follow what the record counts.
    is_longer = record.finished and path.stat().st_size > record.output_bytes
    if is_longer or _file_checksum(path, record.output_bytes) != record.output_crc32:
        raise UserError(f"{path} has been changed since it was taught; {way_out}")
    if _checksum(islice(lines, record.lines)) != record.text_crc32:
        raise UserError(f"{path} was taught from another text; {way_out}")
    return record


def _file_checksum(path: Path, size: int) -> int:
    with path.open("rb") as file:
        crc32 = 0
        while chunk := file.read(min(size - file.tell(), 2**20)):
            crc32 = zlib.crc32(chunk, crc32)
    return crc32


def _checksum(lines: Iterable[str], crc32: int = 0) -> int:
    for line in lines:
        crc32 = zlib.crc32(f"{line}\n".encode(), crc32)
    return crc32


def _header(languages: Languages, backward: bool) -> list[str]:
    source, target = languages[:: -1 if backward else 1]
    if source and target and not same_language(source, target):
        return [source, target]
    return [f"{side} {language or ''}".strip() for side, language in (("source", source), ("target", target))]


def _check_continues(record: _Record, teacher: Teacher, backward: bool, path: Path, has_more: bool) -> None:
    header, crc32 = _header(teacher.languages, backward), _checksum([teacher.name])
    if record.lines and (
        (header, backward) != (record.header, record.backward)
        or (crc32 != record.teacher_crc32 and not has_more)
    ):
        raise UserError(
            f"{path} was taught by another teacher or in another direction; "
            f"choose another {named('output')}, or delete it"
        )
    if record.lines and has_more:
        # A command that failed may have been mended.
        other = ", though its teacher was another" * (crc32 != record.teacher_crc32)
        logger.info("%s goes on after line %s%s", path, f"{record.lines:,}", other)
    record.header, record.backward, record.teacher_crc32 = header, backward, crc32


def _work(
    teacher: Teacher,
    lines: Iterator[str],
    record: _Record,
    path: Path,
    keep: Collection[str],
    deadline: float,
) -> None:
    size, wanted, record.finished = _FIRST_BATCH, 0.0, False
    _save(record, path, [], [])
    while size and (batch := list(islice(lines, size))):
        began, texts = time.monotonic(), list(filter(None, batch))
        lessons = teacher.lessons(texts) if texts else []
        now = time.monotonic()
        pairs = _sound(texts, lessons, record, keep, teacher.changes_language)
        _save(record, path, [pair[::-1] if record.backward else pair for pair in pairs], batch)
        seconds = max(now - began, 1e-3)
        logger.info(
            "%s lines, %s pairs, %s lines/s",
            *(f"{one:,.0f}" for one in (record.lines, record.pairs, len(batch) / seconds)),
        )
        wanted = wanted or min(max(_START_UPS * seconds, _SHORTEST_SECONDS), _LONGEST_SECONDS)
        size = int(
            min(
                _GROWTH * size,
                _LARGEST_BATCH,
                max(_FIRST_BATCH, size * min(wanted, deadline - now) / seconds),
            )
        )
        size *= now < deadline
    record.finished = next(lines, None) is None
    _save(record, path, [], [])


def _sound(
    texts: list[str],
    lessons: list[tuple[str, list[str]]],
    record: _Record,
    keep: Collection[str],
    checks_length: bool,
) -> list[tuple[str, str]]:
    ratios = [
        (len(output) + _ADDED_CHARACTERS) / (len(text) + _ADDED_CHARACTERS)
        for text, (output, _) in zip(texts, lessons, strict=True)
    ]
    if ratios and not record.usual_ratio:  # Until there are a few, both sides are taken to be alike.
        record.usual_ratio = median([1, 1, *ratios])
    pairs, dropped = [], Counter(record.dropped)
    for text, (output, faults), ratio in zip(texts, lessons, ratios, strict=True):
        is_odd = checks_length and not 1 / _ODD_LENGTH < ratio / record.usual_ratio < _ODD_LENGTH
        if faults := [code for code in [*faults, *["length"] * is_odd] if code not in keep]:
            dropped[faults[0]] += 1
        else:
            pairs.append((text, output))
    record.dropped = dict(dropped)
    return pairs


def _save(record: _Record, path: Path, pairs: list[tuple[str, ...]], batch: list[str]) -> None:
    if ".jsonl" in path.suffixes:
        rows = [json.dumps(dict(zip(record.header, pair, strict=True)), ensure_ascii=False) for pair in pairs]
    else:
        rows = ["\t".join(row) for row in [*[record.header] * bool(pairs and not record.pairs), *pairs]]
    if rows:
        with xopen(path, "ab", threads=0) as file:
            file.write("".join(f"{row}\n" for row in rows).encode(errors="replace"))
        with path.open("rb") as file:
            os.fsync(file.fileno())
            file.seek(record.output_bytes)
            record.output_crc32, record.output_bytes = (
                zlib.crc32(file.read(), record.output_crc32),
                file.tell(),
            )
    record.lines, record.pairs = record.lines + len(batch), record.pairs + len(pairs)
    record.text_crc32 = _checksum(batch, record.text_crc32)
    write_whole(record_of(path), json.dumps(asdict(record)).encode())


def _report(record: _Record, path: Path) -> None:
    reasons = ", ".join(
        f"{count:,} {FAULTS[code]} ({code})" for code, count in Counter(record.dropped).most_common()
    )
    logger.log(
        logging.WARNING if sum(record.dropped.values()) > record.pairs else logging.INFO,
        "%s has %s pairs from %s lines%s%s",
        *(path, f"{record.pairs:,}", f"{record.lines:,}", reasons and f"; dropped {reasons}"),
        "" if record.finished else "; the time is up, and the same call goes on from there",
    )
