"""Choose every "auto" setting from the corpus, the budget and the hardware.

The tokenizer's size has to be chosen before tokens can be counted, so there are two stages.
"""

import math
from typing import Any

from keras_s2s.config import Config
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.sides import SENTENCES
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
_ANY_TEXT = Conventions()


def choose_budget_and_vocabulary(
    config: Config, corpus_bytes: int, hardware: Hardware, task: Conventions = _ANY_TEXT
) -> Config:
    if _is_word_level(config, task):
        return _budget_and_size_for_words(config, corpus_bytes / _BYTES_PER_TARGET_LETTER, hardware)
    corpus_tokens = corpus_bytes / _BYTES_PER_TARGET_TOKEN
    speed = _tokens_per_second(config, _USUAL_VOCABULARY, hardware)
    if not (config.training.max_minutes or config.training.max_steps):
        minutes = _clamp(round(30 * corpus_tokens / speed / 60), 1, 120)
        config = config.updated({"training.max_minutes": minutes})
    config = _with_width(config, hardware, _WIDTH_FOR_LETTERS if task.respells else _USUAL_WIDTH)
    speed = _tokens_per_second(config, _USUAL_VOCABULARY, hardware)
    # The lexical shortcut translates whole words best, and under a sampled softmax they cost little.
    usual, growth = (_WIDE_VOCABULARY, 0.6) if config.model.lexical else (_USUAL_VOCABULARY, 0.4)
    # A piece is worth having if it is both in the corpus and seen often enough in the time there is.
    by_corpus = usual * (corpus_tokens / 450_000) ** growth
    # In coarse steps, so that a slightly different measure of speed seldom changes the tokenizer.
    quadruplings = math.log(max(1.0, _tokens_in_budget(config, speed, hardware) / 10e6), 4)
    by_budget = usual * 1.5 ** math.floor(quadruplings)
    vocab_size = 512 * _clamp(round(min(by_corpus, by_budget) / 512), 2, 32)
    # A sentence is respelt a few letters at a time, and small pieces are seen often enough to be copied.
    vocab_size = _SMALLEST_VOCABULARY if task.copies else vocab_size
    return _filled(config, {"tokenizer.vocab_size": vocab_size})


def _is_word_level(config: Config, task: Conventions) -> bool:
    return task.word_level and task.source != SENTENCES and config.tokenizer.kind == "symbols"


def _budget_and_size_for_words(config: Config, corpus_tokens: float, hardware: Hardware) -> Config:
    # A letter says little alone, so depth in the encoder gains more than width.
    depth = 2 if corpus_tokens < _FEW_LETTERS else 3
    layers = {"model.encoder_layers": depth, "model.decoder_layers": 2}
    config = _filled(config, {"tokenizer.vocab_size": _SMALLEST_VOCABULARY, **layers})
    if not (config.training.max_minutes or config.training.max_steps):
        config = config.updated(
            {"training.max_minutes": _clamp(round(math.sqrt(corpus_tokens) / 35), 1, 120)}
        )
    return _with_width(config, hardware, _WIDTH_FOR_LETTERS if corpus_tokens < _FEW_LETTERS else _USUAL_WIDTH)


def choose_training(
    config: Config,
    corpus_tokens: float,
    vocab_size: int,
    hardware: Hardware,
    fine_tuning: bool = False,
    task: Conventions = _ANY_TEXT,
    mixed: bool = False,
) -> Config:
    """`corpus_tokens` is the number of target tokens in an epoch."""
    if fine_tuning and not mixed:
        # It must unlearn pieces that its own targets lack, and those are the ones seldom drawn.
        config = _filled(config, {"training.negatives": 0})
    training, width = config.training, config.model.width or _USUAL_WIDTH
    speed = _tokens_per_second(config, vocab_size, hardware)
    tokens = _tokens_in_budget(config, speed, hardware)
    minutes = tokens / speed / 60 if training.max_steps else training.max_minutes or 0
    epochs = tokens / corpus_tokens
    # Without AVX-512 the products take most of a step, and XLA's are no faster.
    jit = training.jit == "on" or (
        training.jit == "auto" and hardware.avx512 and minutes >= _SHORTEST_COMPILED_MINUTES
    )
    # Outside XLA, a narrow model has too little in its products to pay for the conversions.
    bfloat16 = hardware.bfloat16 and (jit or hardware.gpu or width >= _USUAL_WIDTH)

    is_word_level = _is_word_level(config, task)
    by_clock = (0.55 if is_word_level else 0.7) * math.sqrt(tokens)
    update_tokens = by_clock if training.max_minutes else _UPDATE_TOKENS_WITHOUT_A_CLOCK
    update_tokens = _clamp(min(update_tokens, corpus_tokens / 20), 256, 25_000)
    lanes = _clamp(int(update_tokens / hardware.replicas / 250), 1, hardware.lanes)
    accumulate = training.accumulate or (1 if training.batch_tokens and not jit else lanes)
    batches = hardware.replicas * accumulate
    batch_tokens = training.batch_tokens or 32 * math.ceil(update_tokens / hardware.replicas / lanes / 32)
    steps_by_clock = _seconds_of_updates(config) * speed / (batch_tokens * batches)
    steps = min(training.max_steps or math.inf, steps_by_clock)
    # Words differ little in length, and a deep encoder is slow to compile.
    shapes = round(math.sqrt(minutes)) if is_word_level else max(3, round(2 * math.sqrt(minutes)))
    buckets = _clamp(shapes, 2, 12) if jit else 16
    # Drawing pieces and gathering their rows must save enough of the output layer to pay for itself.
    sampled = not hardware.gpu and batch_tokens + _NEGATIVES <= 0.6 * vocab_size

    warmup_steps = round(min(100 if training.optimizer == "muon" else 300, steps / 10))
    steps = max(steps, _FEWEST_STEPS_TO_PLAN_FOR)
    peak = _PEAKS[training.optimizer] * (3000 / steps) ** 0.2 * (_USUAL_WIDTH / width) ** 0.25
    peak = training.learning_rate or peak * (1.0 if not fine_tuning else 0.6 if mixed else 0.3)
    # Decay makes the weights forget old updates, over about 1 / (rate * decay) steps. Fine-tuning must not.
    weight_decay = 0.0 if fine_tuning else 1 / (peak * _REMEMBERED_SHARE * steps)
    # One pass over the data cannot overfit. Each doubling needs more noise, but less in a narrow model.
    doublings = math.log2(_clamp(epochs, 1, 64)) * min(1.0, width / _USUAL_WIDTH)
    input_noise = _clamp((doublings - 1.5) / 2, 0, 1.5)
    # Once the corpus's rare words are known by heart, made-up ones teach only that a new word is copied.
    augmented_tokens = max(_TOKENS_TO_LEARN_COPYING, _AUGMENTED_PASSES * corpus_tokens)
    if task.respells:  # Every pair already teaches copying.
        config = _filled(config, {"training.augment_share": 0.3})
    if is_word_level:
        # A large lexicon is more than the model can learn by heart, and noise only holds it back.
        noise = math.log2(max(epochs, 1)) * min(1.0, _FEW_LETTERS / corpus_tokens)
        config = _filled(
            config,
            {
                "model.copy": task.copies and config.model.attention != "none",
                "model.dropout": round(min(0.04 * noise, 0.3), 2),
                "training.subword_sampling": 0.0,
                "training.word_dropout": round(min(0.025 * noise, 0.15), 2),
                "training.negatives": 0,
                "training.validations": _clamp(round(minutes), 1, 5),
            },
        )
    return _filled(
        config,
        {
            # Without attention, the context must stay the decoder's only view of the source.
            "model.copy": config.model.attention != "none",
            "model.dropout": round(min(0.04 * doublings**1.3, 0.35), 2),
            "training.augment_share": round(min(1.0, augmented_tokens / tokens), 2),
            "training.subword_sampling": round(0.04 * input_noise, 3),
            "training.word_dropout": round(0.08 * input_noise, 3),
            "training.weight_decay": round(weight_decay, 4),
            "training.learning_rate": round(peak, 5),
            "training.embedding_boost": 1.0,
            "training.rehearsal": 0.0,
            "training.warmup_steps": warmup_steps,
            "training.batch_tokens": batch_tokens,
            "training.accumulate": accumulate,
            "training.negatives": _NEGATIVES if sampled else 0,
            "training.buckets": _clamp(int(corpus_tokens / batch_tokens / 4), 1, buckets),
            "training.validations": _clamp(round(minutes / 2.5), 1 if minutes < 1 else 2, 20),
            "training.jit": "on" if jit else "off",
            "training.precision": "bfloat16" if bfloat16 else "float32",
        },
    )


def _with_width(config: Config, hardware: Hardware, widest: int) -> Config:
    operations = _seconds_of_updates(config) * hardware.operations_per_second
    width = next((width for most, width in _NARROWER_WIDTHS.items() if operations < most), _USUAL_WIDTH)
    heads = config.model.heads
    return _with_layers(_filled(config, {"model.width": heads * math.ceil(min(width, widest) / heads)}))


def _with_layers(config: Config) -> Config:
    width = config.model.width or _USUAL_WIDTH
    is_wide = width >= _WIDE
    # Two layers whose directions have half the width each cost less than one at full width, and learn more.
    units = width // 2 if is_wide and config.model.bidirectional else width
    config = _filled(
        config, {"model.encoder_units": units, "model.lexical": is_wide, "model.feed_forward": is_wide}
    )
    model, has_time = config.model, width >= _USUAL_WIDTH
    # In a short run, the gated layer does a second GRU's work in half the time.
    is_shallow = model.feed_forward and model.attention != "none" and not has_time
    return _filled(
        config,
        {
            "model.encoder_layers": 2 if has_time and model.encoder_units != width else 1,
            "model.decoder_layers": 1 if is_shallow else 2,
        },
    )


def _tokens_per_second(config: Config, vocab_size: int, hardware: Hardware) -> float:
    model, width = config.model, config.model.width or _USUAL_WIDTH
    units = model.encoder_units or width
    encoder_layer = 6 * units * (width + units) if model.bidirectional else 6 * width * width
    if not hardware.gpu and config.training.negatives != 0:
        vocab_size = min(vocab_size, _SAMPLED_PIECES)
    weights = width * (
        vocab_size + width * (6 * (model.decoder_layers or 2) + 6 + 4 * bool(model.feed_forward))
    )
    weights += (model.encoder_layers or 1) * encoder_layer
    # A weight costs two operations a token forwards, and four backwards.
    return hardware.operations_per_second / (6 * weights + _OVERHEAD_OPERATIONS)


def _tokens_in_budget(config: Config, tokens_per_second: float, hardware: Hardware) -> float:
    training = config.training
    pass_tokens = (training.batch_tokens or 0) * hardware.replicas or _UPDATE_TOKENS_WITHOUT_A_CLOCK
    update_tokens = pass_tokens * (training.accumulate or 1)
    by_steps = training.max_steps * update_tokens if training.max_steps else math.inf
    return min(by_steps, _seconds_of_updates(config) * tokens_per_second)


def _seconds_of_updates(config: Config) -> float:
    seconds = 60 * (config.training.max_minutes or math.inf)
    return max(seconds - _STARTING_SECONDS, seconds / 2)


def _filled(config: Config, choices: dict[str, Any]) -> Config:
    settings = config.settings()
    return config.updated(
        {name: value for name, value in choices.items() if settings[name] in (None, "auto")}
    )


def _clamp(value: Any, least: Any, most: Any) -> Any:
    return max(least, min(value, most))
