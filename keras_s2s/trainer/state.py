"""What a run remembers besides its arrays, and what it reports when it ends."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from keras_s2s.config import TrainingConfig


class Validation(BaseModel):
    """The averaged weights on the validation pairs. The loss is unsmoothed, and BLEU is greedy."""

    step: int
    minutes: float
    loss: float
    perplexity: float
    bleu: float
    train_loss: float | None = None  # over the updates since the validation before
    # Only of word-level tasks.
    word_error_rate: float | None = None
    symbol_error_rate: float | None = None
    # With several target languages, the scores for each. Those above, but for the loss, are their means.
    directions: dict[str, dict[str, float]] | None = None
    # The scores on each further corpus, by its name. When fine-tuning, `parent_bleu` is among them.
    also_valid: dict[str, dict[str, float]] | None = None

    def scores(self) -> dict[str, float]:
        names = {"loss", "perplexity", "bleu", "word_error_rate", "symbol_error_rate"}
        return self.model_dump(include=names, exclude_none=True)

    def describe(self) -> str:
        text = f"loss {self.loss:.3f}, perplexity {self.perplexity:.2f}"
        name, form = ("bleu", ".1f") if self.word_error_rate is None else ("word_error_rate", ".1%")
        each = ", ".join(f"{target} {one[name]:{form}}" for target, one in (self.directions or {}).items())
        each = each and f" (into {each})"
        if self.word_error_rate is None:
            return f"{text}, greedy BLEU {self.bleu:.1f}{each}"
        wrong = f"{self.word_error_rate:.1%} of words and {self.symbol_error_rate:.1%} of symbols"
        return f"{text}, {wrong} wrong{each}"

    @property
    def quality(self) -> float:
        """By the measure that fits the task. Higher is better."""
        return self.bleu if self.word_error_rate is None else -self.word_error_rate


class RunState(BaseModel):
    step: int = 0
    tokens: int = 0
    # The next batch to read.
    window: int = 0
    batch_in_window: int = 0
    # Wall time over all resumes: in all, before the first update, in updates, and in the last validation.
    seconds: float = 0.0
    setup_seconds: float = 0.0
    update_seconds: float = 0.0
    validation_seconds: float = 0.0
    # The share of the budget that is spent.
    progress: float = 0.0
    loss_scale: float = 1.0
    validations: list[Validation] = []
    kept: Validation | None = None  # the one whose weights the run folder holds
    parent: Validation | None = None  # of the weights that fine-tuning began with
    parent_bleu: dict[str, float] = {}  # on each further corpus
    stopped_early: bool = False
    # Sums since the last validation.
    recent_loss: float = 0.0
    recent_tokens: float = 0.0

    @property
    def train_loss(self) -> float:
        return self.recent_loss / max(self.recent_tokens, 1)

    def history(self) -> list[dict[str, Any]]:
        return [validation.model_dump(exclude_none=True) for validation in self.validations]

    def record(self, validation: Validation) -> bool:
        """Add a validation, and say whether its weights should replace the kept ones.

        BLEU on a small set is noisy, and under label smoothing the loss turns up while translations still
        improve. So later weights win unless their loss is worse and their BLEU is no better. Whole words
        are right or wrong whatever the loss, so there it only settles a tie.
        """
        self.validations.append(validation)
        self.recent_loss = self.recent_tokens = 0.0
        if self.kept and validation.quality <= self.kept.quality and validation.loss > self.kept.loss:
            return False
        if self.kept and validation.word_error_rate is not None and validation.quality < self.kept.quality:
            return False
        self.kept = validation
        return True

    def validations_without_gain(self) -> int:
        """How many in a row, up to the last, set no record in either quality or loss. There must be one."""
        order = range(len(self.validations))
        best_quality = max(order, key=lambda index: self.validations[index].quality)
        best_loss = min(order, key=lambda index: self.validations[index].loss)
        return order[-1] - max(best_quality, best_loss)


@dataclass(frozen=True)
class TrainingResult:
    """What `train` returns. The three scores are the kept weights', or None before the first validation.

    Args:
        output: The run folder.
        steps: Updates made, over all resumes.
        minutes: Wall time, over all resumes.
        tokens_per_second: Target tokens a second, while updating.
        bleu: Greedy BLEU on the validation pairs.
        loss: Their unsmoothed loss a token.
        perplexity: The exponential of that loss.
        stopped_early: Whether `training.patience` or a callback ended the run before its budget was spent.
        stopped_by: The number of the signal that ended the run, if one did.
        history: A dict for each validation, over all resumes, as in the run's `history.json`.

    Example:
        >>> from keras_s2s import train
        >>> result = train("runs/b", train=[("cat", "chat")], set="model.width=16", max_steps=2)
        >>> result.steps, result.stopped_by, result.history[-1]["step"]
        (2, None, 2)
    """

    output: Path
    steps: int
    minutes: float
    tokens_per_second: float
    bleu: float | None
    loss: float | None
    perplexity: float | None
    stopped_early: bool
    stopped_by: int | None
    history: list[dict[str, Any]] = field(default_factory=list, repr=False, hash=False)

    @classmethod
    def of(cls, output: Path, state: RunState, stopped_by: int | None = None) -> "TrainingResult":
        kept = state.kept
        return cls(
            output=output,
            steps=state.step,
            minutes=state.seconds / 60,
            tokens_per_second=state.tokens / state.update_seconds if state.update_seconds else 0.0,
            bleu=kept.bleu if kept else None,
            loss=kept.loss if kept else None,
            perplexity=kept.perplexity if kept else None,
            stopped_early=state.stopped_early,
            stopped_by=stopped_by,
            history=state.history(),
        )


# Time kept back, beside that of a validation, for the last save and for leaving.
_CLOSING_SECONDS = 2.0
# Until one has been timed, a validation is taken to last this long.
_FIRST_VALIDATION_SECONDS = 3.0


def budget_spent(training: TrainingConfig, state: RunState) -> float:
    """From 0 to 1: the share of the steps or of the training time, whichever is greater."""
    shares = [state.step / training.max_steps if training.max_steps else 0.0]
    if training.max_minutes and state.step:
        closing = _CLOSING_SECONDS + (state.validation_seconds or _FIRST_VALIDATION_SECONDS)
        available = 60 * training.max_minutes - state.setup_seconds - closing
        shares.append((state.seconds - state.setup_seconds) / available if available > 0 else 1.0)
    return min(1.0, max(shares))


def learning_rate(training: TrainingConfig, step: int, progress: float) -> float:
    """For the update after `step`: a linear rise, a plateau, then a linear fall to zero."""
    assert training.learning_rate is not None
    rise = (step + 1) / training.warmup_steps if training.warmup_steps else 1.0
    fall = (1 - progress) / training.decay_share if training.decay_share else 1.0
    return training.learning_rate * min(1.0, rise, fall)
