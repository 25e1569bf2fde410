"""Choose every "auto" setting from the corpus, the budget and the hardware.

The tokenizer's size has to be chosen before tokens can be counted, so there are two stages.
"""

import math
from typing import Any

from keras_s2s.config import Config
from keras_s2s.text.task import Task
from keras_s2s.trainer.planning.hardware import Hardware

_BYTES_PER_TARGET_TOKEN = 9  # of a pair, both sides
_USUAL_VOCABULARY, _WIDE_VOCABULARY, _SMALLEST_VOCABULARY = 5120, 8192, 1024
_USUAL_WIDTH, _WIDTH_FOR_LETTERS = 256, 128
# With fewer operations than these in the budget, a narrower model wins by its extra steps.
_NARROWER_WIDTHS = {1.2e13: 128, 2.5e14: 192}
_WIDE = 192
_UPDATE_TOKENS_WITHOUT_A_CLOCK = 1600
# What a token costs in any model, however narrow, counted as operations.
_OVERHEAD_OPERATIONS = 2e6
# XLA takes seconds to compile each batch shape, which a shorter run would not earn back.
_SHORTEST_COMPILED_MINUTES = 2.0
# Reading, learning the tokenizer, tracing and compiling.
_STARTING_SECONDS = 60
# For 3,000 steps at a width of 256.
_PEAKS = {"muon": 5e-3, "adam": 3e-3}
_REMEMBERED_SHARE = 0.2
_FEWEST_STEPS_TO_PLAN_FOR = 500
_NEGATIVES, _SAMPLED_PIECES = 512, 1500
_TOKENS_TO_LEARN_COPYING, _AUGMENTED_PASSES = 2.5e6, 8
_BYTES_PER_TARGET_LETTER, _FEW_LETTERS = 3, 200_000


def defaults_for(task: Task, config: Config, hardware: Hardware) -> "Defaults":
    # Words that the user has cut into larger pieces are planned for as sentences are.
    is_spelled = task.defaults == "words" and config.tokenizer.kind == "symbols"
    return (WordDefaults if is_spelled else Defaults)(task, config, hardware)


class Defaults:
    """For sentences. Each stage fills in more of `config`, and none replaces a setting that has a value."""

    _UPDATE_SCALE = 0.7

    def __init__(self, task: Task, config: Config, hardware: Hardware) -> None:
        self._task, self.config, self._hardware = task, config, hardware
        self._fill({"tokenizer.vocab_size": task.vocab_size, "training.augment_share": task.augment_share})
        if config.model.lexical:
            self._fill({"model.copy": True})

    def choose_size(self, corpus_bytes: int, languages: int = 2) -> None:
        """The budget, the model's shape and the vocabulary, which serves so many `languages`."""
        corpus_tokens = corpus_bytes / _BYTES_PER_TARGET_TOKEN
        self._fill_budget(30 * corpus_tokens / self._tokens_per_second(_USUAL_VOCABULARY) / 60)
        self._fill_shape(self._task.widest)
        # The lexical shortcut translates whole words best, and under a sampled softmax they cost little.
        usual, growth = (_WIDE_VOCABULARY, 0.6) if self.config.model.lexical else (_USUAL_VOCABULARY, 0.4)
        # A piece is worth having if it is both in the corpus and seen often enough in the time there is.
        by_corpus = usual * (corpus_tokens / 450_000) ** growth
        # In coarse steps, so that a slightly different measure of speed seldom changes the tokenizer.
        quadruplings = math.log(max(1.0, self._tokens_in_budget(_USUAL_VOCABULARY) / 10e6), 4)
        by_budget = usual * 1.5 ** math.floor(quadruplings) * max(2, languages) / 2
        self._fill({"tokenizer.vocab_size": 512 * _clamp(round(min(by_corpus, by_budget) / 512), 2, 32)})

    def choose_training(
        self, corpus_tokens: float, vocab_size: int, fine_tuning: bool = False, mixed: bool = False
    ) -> None:
        """All the rest. `corpus_tokens` is the number of target tokens in an epoch."""
        if fine_tuning and not mixed:
            # It must unlearn pieces that its own targets lack, and those are the ones seldom drawn.
            self._fill({"training.negatives": 0})
        training, hardware, width = self.config.training, self._hardware, self._width
        speed, tokens = self._tokens_per_second(vocab_size), self._tokens_in_budget(vocab_size)
        minutes = tokens / speed / 60 if training.max_steps else training.max_minutes or 0
        # Without AVX-512 the products take most of a step, and XLA's are no faster.
        jit = training.jit == "on" or (
            training.jit == "auto" and hardware.avx512 and minutes >= _SHORTEST_COMPILED_MINUTES
        )
        # Outside XLA, a narrow model has too little in its products to pay for the conversions.
        bfloat16 = hardware.bfloat16 and (jit or hardware.gpu or width >= _USUAL_WIDTH)

        by_clock = self._UPDATE_SCALE * math.sqrt(tokens)
        update_tokens = by_clock if training.max_minutes else _UPDATE_TOKENS_WITHOUT_A_CLOCK
        update_tokens = _clamp(min(update_tokens, corpus_tokens / 20), 256, 25_000)
        lanes = _clamp(int(update_tokens / hardware.replicas / 250), 1, hardware.lanes)
        accumulate = training.accumulate or (1 if training.batch_tokens and not jit else lanes)
        batch_tokens = training.batch_tokens or 32 * math.ceil(update_tokens / hardware.replicas / lanes / 32)
        steps_by_clock = self._seconds * speed / (batch_tokens * hardware.replicas * accumulate)
        steps = min(training.max_steps or math.inf, steps_by_clock)
        buckets = _clamp(self._compiled_shapes(minutes), 2, 12) if jit else 16
        # Drawing pieces and gathering their rows must save enough of the output layer to pay for itself.
        sampled = not hardware.gpu and batch_tokens + _NEGATIVES <= 0.6 * vocab_size

        warmup_steps = round(min(100 if training.optimizer == "muon" else 300, steps / 10))
        steps = max(steps, _FEWEST_STEPS_TO_PLAN_FOR)
        peak = _PEAKS[training.optimizer] * (3000 / steps) ** 0.2 * (_USUAL_WIDTH / width) ** 0.25
        peak = training.learning_rate or peak * (1.0 if not fine_tuning else 0.6 if mixed else 0.3)
        # Decay forgets old updates, over about 1 / (rate * decay) steps. Fine-tuning must not.
        weight_decay = 0.0 if fine_tuning else 1 / (peak * _REMEMBERED_SHARE * steps)
        # Once the corpus's rare words are known by heart, made-up ones teach only that a new word is copied.
        augmented_tokens = max(_TOKENS_TO_LEARN_COPYING, _AUGMENTED_PASSES * corpus_tokens)
        choices = {
            # Without attention, the context must stay the decoder's only view of the source.
            "model.copy": self.config.model.attention != "none",
            "training.augment_share": round(min(1.0, augmented_tokens / tokens), 2),
            "training.weight_decay": round(weight_decay, 4),
            "training.learning_rate": round(peak, 5),
            "training.embedding_boost": 1.0,
            "training.rehearsal": 0.0,
            "training.warmup_steps": warmup_steps,
            "training.batch_tokens": batch_tokens,
            "training.accumulate": accumulate,
            "training.negatives": _NEGATIVES if sampled else 0,
            "training.buckets": _clamp(int(corpus_tokens / batch_tokens / 4), 1, buckets),
            "training.jit": "on" if jit else "off",
            "training.precision": "bfloat16" if bfloat16 else "float32",
        }
        self._fill(choices | self._own_choices(tokens / corpus_tokens, corpus_tokens, minutes))
        if not (self.config.model.copy or fine_tuning):
            self.config = self.config.updated({"model.lexical": False})

    def _own_choices(self, epochs: float, corpus_tokens: float, minutes: float) -> dict[str, Any]:
        # One pass over the data cannot overfit. Each doubling needs more noise, but less in a narrow model.
        doublings = math.log2(_clamp(epochs, 1, 64)) * min(1.0, self._width / _USUAL_WIDTH)
        input_noise = _clamp((doublings - 1.5) / 2, 0, 1.5)
        return {
            "model.dropout": round(min(0.04 * doublings**1.3, 0.35), 2),
            "training.subword_sampling": round(0.04 * input_noise, 3),
            "training.word_dropout": round(0.08 * input_noise, 3),
            "training.validations": _clamp(round(minutes / 2.5), 1 if minutes < 1 else 2, 20),
        }

    def _compiled_shapes(self, minutes: float) -> int:
        return max(3, round(2 * math.sqrt(minutes)))

    def _fill(self, choices: dict[str, Any]) -> None:
        self.config = self.config.with_defaults(choices)

    def _fill_budget(self, minutes: float) -> None:
        if not self.config.training.has_budget:
            self._fill({"training.max_minutes": _clamp(round(minutes), 1, 120)})

    def _fill_shape(self, widest: int) -> None:
        operations, heads = self._seconds * self._hardware.operations_per_second, self.config.model.heads
        width = next((width for most, width in _NARROWER_WIDTHS.items() if operations < most), _USUAL_WIDTH)
        width = self.config.model.width or heads * math.ceil(min(width, widest) / heads)
        is_wide, has_time = width >= _WIDE, width >= _USUAL_WIDTH
        # Two layers with directions of half the width cost less than one at full width, and learn more.
        units = width // 2 if is_wide and self.config.model.bidirectional else width
        self._fill({"model.width": width, "model.encoder_units": units})
        self._fill({"model.lexical": is_wide, "model.feed_forward": is_wide})
        model = self.config.model
        self._fill({"model.encoder_layers": 2 if has_time and model.encoder_units != width else 1})
        # In a short run, the gated layer does a second GRU's work in half the time.
        is_shallow = model.feed_forward and model.attention != "none" and not has_time
        self._fill({"model.decoder_layers": 1 if is_shallow else 2})

    @property
    def _width(self) -> int:
        return self.config.model.width or _USUAL_WIDTH

    @property
    def _seconds(self) -> float:
        """Those of the budget that go on updates."""
        seconds = 60 * (self.config.training.max_minutes or math.inf)
        return max(seconds - _STARTING_SECONDS, seconds / 2)

    def _tokens_per_second(self, vocab_size: int) -> float:
        model, width = self.config.model, self._width
        units = model.encoder_units or width
        encoder_layer = 6 * units * (width + units) if model.bidirectional else 6 * width * width
        if not self._hardware.gpu and self.config.training.negatives != 0:
            vocab_size = min(vocab_size, _SAMPLED_PIECES)
        decoder = width * width * (6 * (model.decoder_layers or 2) + 6 + 4 * bool(model.feed_forward))
        weights = width * vocab_size + decoder + (model.encoder_layers or 1) * encoder_layer
        # A weight costs two operations a token forwards, and four backwards.
        return self._hardware.operations_per_second / (6 * weights + _OVERHEAD_OPERATIONS)

    def _tokens_in_budget(self, vocab_size: int) -> float:
        training = self.config.training
        pass_tokens = (training.batch_tokens or 0) * self._hardware.replicas or _UPDATE_TOKENS_WITHOUT_A_CLOCK
        by_steps = (training.max_steps or math.inf) * pass_tokens * (training.accumulate or 1)
        return min(by_steps, self._seconds * self._tokens_per_second(vocab_size))


class WordDefaults(Defaults):
    """For words that are read a letter or a symbol at a time."""

    _UPDATE_SCALE = 0.55

    def choose_size(self, corpus_bytes: int, languages: int = 2) -> None:
        letters = corpus_bytes / _BYTES_PER_TARGET_LETTER
        # A letter says little alone, so depth in the encoder gains more than width.
        self._fill({"model.encoder_layers": 2 if letters < _FEW_LETTERS else 3, "model.decoder_layers": 2})
        self._fill({"tokenizer.vocab_size": _SMALLEST_VOCABULARY})
        self._fill_budget(math.sqrt(letters) / 35)
        self._fill_shape(_WIDTH_FOR_LETTERS if letters < _FEW_LETTERS else _USUAL_WIDTH)

    def _own_choices(self, epochs: float, corpus_tokens: float, minutes: float) -> dict[str, Any]:
        # A large lexicon is more than the model can learn by heart, and noise only holds it back.
        noise = math.log2(max(epochs, 1)) * min(1.0, _FEW_LETTERS / corpus_tokens)
        return {
            "model.copy": self._task.copy_head and self.config.model.attention != "none",
            "model.dropout": round(min(0.04 * noise, 0.3), 2),
            "training.subword_sampling": 0.0,
            "training.word_dropout": round(min(0.025 * noise, 0.15), 2),
            "training.negatives": 0,
            "training.validations": _clamp(round(minutes), 1, 5),
        }

    def _compiled_shapes(self, minutes: float) -> int:
        # Words differ little in length, and a deep encoder is slow to compile.
        return round(math.sqrt(minutes))


def _clamp(value: Any, least: Any, most: Any) -> Any:
    return max(least, min(value, most))
