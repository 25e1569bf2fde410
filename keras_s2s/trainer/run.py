"""`train`: from corpora and settings to a run folder. Cheap mistakes are found before TensorFlow loads."""

import contextlib
import gc
import io
import logging
import math
import time
from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from keras_s2s.artifacts.files import find_model
from keras_s2s.artifacts.run_folder import MANIFEST, TOKENIZER, Manifest, RunFolder
from keras_s2s.config import ConfigSource, Overrides, load_config
from keras_s2s.corpora import Corpus, ReadOptions
from keras_s2s.corpora.base import Location
from keras_s2s.corpora.direction import further_corpus, training_corpora, training_tfds
from keras_s2s.corpora.memory import Pairs, Source, source_of
from keras_s2s.errors import UserError, named
from keras_s2s.keras_backend import require_tensorflow_backend
from keras_s2s.text.directions import directions_of
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.trainer import resuming
from keras_s2s.trainer.checkpoints import Checkpoint, saved_checkpoints
from keras_s2s.trainer.cluster import Cluster
from keras_s2s.trainer.data.targets import Targets
from keras_s2s.trainer.data.training_data import TrainingData, read_training_data
from keras_s2s.trainer.planning.hardware import Hardware, prefer_onednn
from keras_s2s.trainer.planning.plan import Plan, begin
from keras_s2s.trainer.state import TrainingResult

if TYPE_CHECKING:
    from keras.callbacks import Callback

logger = logging.getLogger(__name__)


def train(
    output: Location,
    *,
    train: Pairs | None = None,
    valid: Pairs | None = None,
    mix: Sequence[tuple[float, Pairs]] = (),
    also_valid: Sequence[Pairs] = (),
    tfds: str | None = None,
    data_dir: Location | None = None,
    manual_dir: Location | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    both_ways: bool = False,
    encoding: str | None = None,
    columns: str | None = None,
    sheet: str | None = None,
    keep_tags: bool = False,
    config: ConfigSource | None = None,
    set: Overrides = (),
    max_minutes: float | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    init_from: Location | None = None,
    device: str | None = None,
    callbacks: "Sequence[Callback] | None" = None,
    started_at: float | None = None,
) -> TrainingResult:
    """Train a model in the folder `output`, or resume the run that is there.

    SIGINT or SIGTERM saves the run and returns.

    Args:
        output: The run folder to make or resume.
        train: The training pairs: one file, two aligned ones, or pairs in any form that `open_corpus` takes.
            Or a list of opened corpora. If their target languages differ, one model learns them all.
        valid: The validation pairs, likewise. By default some training pairs are held out.
        mix: Other corpora to train on, each after its share of the tokens, as in `[(0.5, "old.tsv")]`.
        also_valid: Other corpora to score at each validation. They do not decide which weights are kept.
        tfds: The name of a TFDS translation data set, in place of `train`.
        data_dir: Where TFDS keeps prepared data.
        manual_dir: A folder with the files that TFDS would download.
        source_lang: The source's language code, which picks its column or side.
        target_lang: The target's.
        both_ways: Whether the model also learns each pair's reverse.
        encoding: The files' encoding, if it is not UTF-8 or UTF-16.
        columns: The source and target columns, by number or name, as in "2,3".
        sheet: The sheet to read, in a workbook that has several.
        keep_tags: Whether the inline codes of XLIFF and TMX become tags, or are dropped.
        config: A TOML file or a mapping of the settings in docs/training.md.
        set: Settings that win over `config`, as "section.key=value" strings or a mapping.
        max_minutes: Wall time to train for, added up over resumes.
        max_steps: Updates to train for. The run ends with the first budget that is spent.
        seed: Decides the first weights, the order of the data and the noise.
        init_from: A run folder whose tokenizer and weights to start from.
        device: "cpu" or "gpu". By default, every GPU that TensorFlow sees, or else the CPU.
        callbacks: Keras callbacks. Each validation ends an epoch, and `training.validations` says how many
            there are. The logs have `loss`, `val_loss`, `val_bleu` and more.
        started_at: The `time.monotonic()` from which `max_minutes` counts; now by default.

    Example:
        >>> pairs = [{"en": "the cat", "fr": "le chat"}, {"en": "the dog", "fr": "le chien"}]
        >>> train("runs/b", train=pairs, set={"model.width": 16}, max_steps=2).steps
        2
    """
    started_at = time.monotonic() if started_at is None else started_at
    settings = load_config(config, set).with_training(max_minutes=max_minutes, max_steps=max_steps, seed=seed)
    (training, *more_training), (validation, *more_validation) = (
        _sources(train, "train"),
        _sources(valid, "valid"),
    )
    if (training is not None) == bool(tfds):
        raise UserError(f"give the training data as either {named('train')} or {named('tfds')}")
    if not tfds and (data_dir or manual_dir):
        raise UserError(f"{named('data_dir')} and {named('manual_dir')} are only for {named('tfds')}")
    options = ReadOptions(
        source_lang, target_lang, encoding, columns, settings.data.max_line_bytes, sheet, keep_tags
    )
    earlier = _earlier_run(output, init_from)
    corpora = None if training is None else training_corpora(training, validation, options, earlier)

    shares, others = _further_sources(mix, also_valid)

    def beside(first: Corpus) -> list[list[Corpus]]:
        """Only among the training corpora is one in the other direction no mistake."""
        return [
            [further_corpus(one, options, first, earlier, any_way) for one in sources if one is not None]
            for sources, any_way in ((more_training, True), (more_validation, True), (others, both_ways))
        ]

    further = corpora and beside(corpora[0])

    require_tensorflow_backend()
    prefer_onednn()
    if callbacks:
        from keras_s2s.trainer.callbacks import checked

        callbacks = checked(callbacks)
    run, cluster = RunFolder.to_write(output), Cluster(device)
    parent = RunFolder(init_from) if init_from and cluster.is_chief else None
    if parent:
        if parent.path.resolve() == run.path.resolve():
            raise UserError(f"{named('init_from')} must name another folder than {named('output')}")
        settings = resuming.inherited(settings, parent)

    with contextlib.ExitStack() as stack:
        if cluster.is_chief:
            stack.enter_context(resuming.locked(run.path))
        is_resumed = cluster.is_chief and resuming.can_resume(run, settings, parent)
        # Joining must come before any TensorFlow operation, and TFDS runs some. A missing GPU is better
        # found before a large corpus is read.
        if tfds or device == "gpu":
            cluster.join()
        if tfds:
            corpora = training_tfds(
                tfds, validation, options, earlier, data_dir=data_dir, manual_dir=manual_dir
            )
            further = beside(corpora[0])
        assert corpora is not None and further is not None
        trained, validated = [corpora[0], *further[0]], [*filter(None, corpora[1:]), *further[1]]
        mixed, watched = [*zip(shares, further[2], strict=False)], further[2][len(shares) :]
        targets = Targets([*trained, *further[2][: len(shares)]], both_ways, _run_at(init_from))
        if is_resumed and not both_ways and not (run.conventions and run.conventions.language_tags):
            targets = Targets()  # It goes on as it began.
        cache_folder = run.path if cluster.is_chief else None
        data = read_training_data(trained, validated, settings.data, cache_folder, mixed, watched, targets)
        stack.callback(data.store.close)

        checkpoint = resuming.resume(run, settings, data) if is_resumed else None
        cluster.join()
        logger.info("training on %s", cluster.describe())
        logger.info("%s", data.describe())
        hardware = Hardware.detect(cluster.replicas)
        if cluster.is_chief and not checkpoint:
            begin(run, settings, data, hardware, parent)
            checkpoint = resuming.first_checkpoint(run, parent)
        manifest, tokenizer, checkpoint = _shared(cluster, run, checkpoint, data)
        state = checkpoint.state
        if state.progress >= 1 or state.stopped_early:
            logger.info("%s has finished, at step %d; a larger budget carries it on", run.path, state.step)
            return TrainingResult.of(run.path, state)
        if is_resumed:
            logger.info("resuming from step %d", state.step)

        from keras_s2s.trainer.loop import TrainingLoop

        # Graphs and models refer to themselves, and Python cannot tell how much memory they hold.
        stack.callback(gc.collect)
        plan = Plan(manifest, tokenizer, data, hardware)
        return TrainingLoop(run, plan, checkpoint, cluster, started_at, callbacks or ()).run()


def _sources(pairs: Pairs | None, parameter: str) -> list[Source | None]:
    """One for each corpus. Among several, each is opened or is a list of paths that are not strings."""
    # A DataFrame or an array has no truth value.
    if pairs is None or (isinstance(pairs, str | list | tuple) and not pairs):
        return [None]
    if isinstance(pairs, list | tuple):
        first = pairs[0]
        if isinstance(first, Corpus) or (
            isinstance(first, list) and first and isinstance(first[0], PathLike)
        ):
            return [source_of(one, named(parameter)) for one in pairs]
    return [source_of(pairs, named(parameter))]


def _further_sources(
    mix: Sequence[tuple[float, Pairs]], also_valid: Sequence[Pairs]
) -> tuple[list[float], list[Source]]:
    """The shares of `mix`; and its corpora, followed by those of `also_valid`."""
    try:
        mixed = [(float(share), pairs) for share, pairs in mix or ()]
    except (TypeError, ValueError):
        example = '[(0.5, "old.tsv")]'
        raise UserError(f"{named('mix')} takes a list of shares and corpora, as in {example}") from None
    shares = [share for share, _ in mixed]
    if not (all(share > 0 for share in shares) and math.fsum(shares) < 1):
        raise UserError(
            f"the shares of {named('mix')} must be above 0 and add up to less than 1, "
            f"not {' + '.join(f'{share:g}' for share in shares)}"
        )
    if not isinstance(also_valid, list | tuple):
        also_valid = [] if also_valid is None else [also_valid]
    sources = [source_of(pairs, f"{named('mix')} {number}") for number, (_, pairs) in enumerate(mixed, 1)]
    sources += [source_of(pairs, f"corpus {number}") for number, pairs in enumerate(also_valid, 1)]
    return shares, sources


def _earlier_run(output: Location, init_from: Location | None) -> RunFolder | None:
    """The run whose direction the corpora are read in: the resumed one, if it has one, or the parent."""
    resumed = _run_at(output) if saved_checkpoints(RunFolder.to_write(output).path) else None
    return resumed if resumed and len(directions_of(resumed)) == 1 else _run_at(init_from)


def _run_at(folder: Location | None) -> RunFolder | None:
    return RunFolder(folder) if folder and RunFolder.is_run(find_model(folder)) else None


def _shared(
    cluster: Cluster, run: RunFolder, checkpoint: Checkpoint | None, data: TrainingData
) -> tuple[Manifest, Tokenizer, Checkpoint]:
    """Only the chief has a `checkpoint`. The other workers need no access to the run folder."""
    if checkpoint and cluster.workers == 1:
        return run.manifest, run.load_tokenizer(), checkpoint
    message = io.BytesIO()
    if checkpoint:
        manifest, tokenizer = run.manifest, run.load_tokenizer()
        files = {MANIFEST: manifest.model_dump_json().encode(), TOKENIZER: tokenizer.model_bytes}
        as_arrays = {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
        np.savez(message, allow_pickle=False, **as_arrays, **checkpoint.packed())
    arrays = dict(np.load(io.BytesIO(cluster.broadcast(message.getvalue()))))
    manifest = Manifest.model_validate_json(arrays.pop(MANIFEST).tobytes())
    tokenizer = Tokenizer(arrays.pop(TOKENIZER).tobytes())
    if cluster.greatest([manifest.data_fingerprint != data.fingerprint])[0]:
        raise UserError("the workers read different data; give each the same corpora and settings")
    return manifest, tokenizer, Checkpoint.unpacked(arrays)
