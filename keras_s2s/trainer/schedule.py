"""The budget, in steps or minutes, and the learning rate that fits itself to it."""

from keras_s2s.config import TrainingConfig
from keras_s2s.trainer.state import RunState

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
