"""Joining run folders into one that holds an ensemble."""

import functools
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from keras_s2s.artifacts.files import CARD
from keras_s2s.artifacts.lexicon import merge_lexicons
from keras_s2s.artifacts.publishing import names_in, publish_in_place, staging
from keras_s2s.artifacts.run_folder import LEXICON, MANIFEST, TOKENIZER, WEIGHTS, Manifest, RunFolder
from keras_s2s.errors import UserError
from keras_s2s.text.languages import same_language

Location = str | os.PathLike[str]


def ensemble(runs: Iterable[Location | RunFolder], *, output: Location) -> Path:
    """Join runs into one model, which gives each token the mean of their probabilities. Returns its folder.

    Args:
        runs: Two or more run folders with the same tokenizer. An ensemble among them gives all its members.
        output: A folder that is new, empty or an earlier ensemble. It gets a copy of all that it needs.

    Example:
        >>> from keras_s2s import Translator
        >>> folder = ensemble(["runs/a", RunFolder("runs/a").copy_for_sharing("runs/b")], output="runs/both")
        >>> Translator.load(folder).translate(["the cat."])
        ['le chat.']
    """
    given = [runs] if isinstance(runs, str | os.PathLike | RunFolder) else runs
    folders = [run if isinstance(run, RunFolder) else RunFolder(run) for run in given]
    if len(folders) < 2:
        raise UserError(f"an ensemble needs at least two runs, not {len(folders)}")
    first, output = folders[0], Path(output)
    tokenizer = first.load_tokenizer()
    for run in folders[1:]:
        if run.load_tokenizer().model_bytes != tokenizer.model_bytes:
            raise UserError(
                f"{first.path} and {run.path} have different tokenizers; train the members on the same "
                "corpus with the same tokenizer.vocab_size and other tokenizer settings, and vary the seed"
            )
    members = [member for run in folders for member in run.load_members()]
    manifest = Manifest(
        source_lang=_shared_language(folders, "source"),
        target_lang=_shared_language(folders, "target"),
        length_ratio=max(run.length_ratio for run in folders),
        tokenizer_crc32=zlib.crc32(tokenizer.model_bytes),
        config=first.config.updated({"model.max_tokens": min(run.max_tokens for run in folders)}),
        conventions=first.conventions,
        members=[settings for settings, _ in members],
        credits=[*dict.fromkeys(credit for run in folders for credit in run.credits)],
    )
    lexicon = functools.reduce(merge_lexicons, (run.load_lexicon() for run in folders))
    _check_destination(output)
    with staging(output.resolve().parent) as staged:
        joined = RunFolder(staged)
        joined.save_manifest(manifest)
        joined.save_tokenizer(tokenizer)
        joined.save_lexicon(lexicon)
        joined.save_members([weights for _, weights in members])
        publish_in_place(staged, output.resolve())
    return output


def _shared_language(runs: list[RunFolder], side: str) -> str | None:
    known = [(run.path, language) for run in runs if (language := getattr(run, f"{side}_lang"))]
    for path, language in known:
        if not same_language(language, known[0][1]):
            raise UserError(
                f"the {side} language of {known[0][0]} is {known[0][1]}, but that of {path} is {language}; "
                "the members of an ensemble must do the same task"
            )
    return known[0][1] if known else None


def _check_destination(output: Path) -> None:
    """The folder is replaced whole, so it may hold nothing but an earlier ensemble."""
    names = names_in(output)
    if RunFolder.is_run(output) and RunFolder(output).is_ensemble:
        names -= {MANIFEST, TOKENIZER, WEIGHTS, LEXICON}
        if not RunFolder(output).own_card.strip():  # a shared copy's, with only inherited credits
            names -= {CARD}
    if names:
        raise UserError(
            f"{output} holds {min(names)}, which is not an ensemble's and would be lost; give a new folder"
        )
