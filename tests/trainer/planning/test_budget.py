import os

import pytest

from keras_s2s.config import TrainingConfig, load_config
from keras_s2s.errors import UserError
from keras_s2s.text.task import TRANSLATION, TRANSLITERATION
from keras_s2s.trainer.planning.defaults import defaults_for
from keras_s2s.trainer.planning.hardware import Hardware, keep_operations_whole
from keras_s2s.trainer.reporting import TimeLeft
from keras_s2s.trainer.state import RunState, Validation, budget_spent, learning_rate

CPU = Hardware(cores=2, bfloat16=True, avx512=True)


def chosen(pairs, *settings, hardware=CPU, fine_tuning=False, task=TRANSLATION):
    defaults = defaults_for(task, load_config(None, settings), hardware)
    defaults.choose_size(130 * pairs)
    defaults.choose_training(15 * pairs, defaults.config.tokenizer.vocab_size, fine_tuning)
    return defaults.config


def test_the_learning_rate_rises_holds_and_falls_to_zero():
    training = TrainingConfig(learning_rate=2.0, warmup_steps=10, decay_share=0.5)
    rates = [learning_rate(training, step, step / 100) for step in (0, 4, 9, 50, 75, 100)]
    assert rates == pytest.approx([0.2, 1.0, 2.0, 2.0, 1.0, 0.0])


def test_the_clock_leaves_out_the_setup_and_keeps_time_for_the_last_validation():
    state = RunState(step=10, setup_seconds=10, validation_seconds=8, seconds=30)
    assert budget_spent(TrainingConfig(max_minutes=1), state) == pytest.approx(20 / 40)
    assert budget_spent(TrainingConfig(max_minutes=1, max_steps=16), state) == pytest.approx(10 / 16)
    assert budget_spent(TrainingConfig(max_minutes=0.1), state) == 1


def test_the_time_left_is_not_thrown_off_by_compiling_at_the_start():
    time_left = TimeLeft(0.0)
    compiling = [time_left.after(5, step / 10_000) for step in range(1, 6)]
    steady = [time_left.after(2, percent / 100) for percent in range(1, 11)]
    assert compiling == [None] * 5
    assert steady[-1].total_seconds() == 180


def test_later_weights_are_kept_unless_worse_by_both_measures():
    state = RunState()
    scores = [(3.0, 20), (2.0, 30), (2.1, 31), (2.0, 29), (2.2, 28)]
    results = [Validation(step=0, minutes=0, loss=loss, perplexity=0, bleu=bleu) for loss, bleu in scores]
    assert [state.record(result) for result in results] == [True, True, True, True, False]
    assert state.validations_without_gain() == 2


def test_the_loss_settles_a_tie_in_bleu():
    state = RunState()
    results = [Validation(step=0, minutes=0, loss=loss, perplexity=0, bleu=0) for loss in (2, 1, 3, 1.5)]
    assert [state.record(result) for result in results] == [True, True, False, False]
    assert state.kept.loss == 1


@pytest.mark.parametrize("pairs", [1, 30_000, 50_000_000])
@pytest.mark.parametrize("budget", [[], ["training.max_steps=1"], ["training.max_minutes=0.001"]])
def test_every_setting_gets_a_value_and_there_is_always_a_budget(pairs, budget):
    settings = chosen(pairs, "tokenizer.kind=bpe", *budget).settings()
    unset = {name for name, value in settings.items() if value in (None, "auto")}
    assert unset in ({"training.max_steps"}, {"training.max_minutes"})


def test_regularisation_follows_how_often_the_corpus_will_be_seen():
    seen_often, seen_once = (chosen(pairs, "training.max_minutes=10") for pairs in (10_000, 2_000_000))
    assert seen_often.model.dropout > 0.2 > seen_once.model.dropout
    assert seen_often.training.subword_sampling > seen_once.training.subword_sampling == 0
    assert seen_often.training.augment_share < seen_once.training.augment_share == 1
    assert seen_often.tokenizer.vocab_size < seen_once.tokenizer.vocab_size


def test_a_slow_machine_is_planned_fewer_passes_and_so_less_noise():
    slow, fast = (
        chosen(30_000, "training.max_minutes=10", hardware=Hardware(2, False, speed=speed))
        for speed in (3e10, 3e11)
    )
    assert slow.model.dropout < fast.model.dropout
    assert slow.training.batch_tokens < fast.training.batch_tokens


@pytest.mark.parametrize(
    ("minutes", "hardware", "expected"),
    [
        (10, CPU, ("on", "bfloat16")),
        (0.2, CPU, ("off", "float32")),
        (10, Hardware(cores=2, bfloat16=False, avx512=True), ("on", "float32")),
        (10, Hardware(cores=2, bfloat16=False), ("off", "float32")),
        (10, Hardware(cores=8, bfloat16=True, gpu=True), ("off", "bfloat16")),
    ],
)
def test_compiling_and_bfloat16_are_used_only_where_they_gain(minutes, hardware, expected):
    training = chosen(30_000, f"training.max_minutes={minutes}", hardware=hardware).training
    assert (training.jit, training.precision) == expected


@pytest.mark.parametrize(
    ("settings", "hardware", "width"),
    [
        (["training.max_minutes=30"], CPU, 256),
        (["training.max_minutes=30"], Hardware(cores=2, bfloat16=True, speed=50e9), 192),
        (["training.max_minutes=0.5"], CPU, 128),
        (["training.max_minutes=0.5", "model.heads=3"], CPU, 129),
        (["training.max_steps=10"], Hardware(cores=1, bfloat16=False), 256),
    ],
)
def test_a_small_budget_of_time_gets_a_narrower_model(settings, hardware, width):
    assert chosen(30_000, *settings, hardware=hardware).model.width == width


@pytest.mark.parametrize(
    ("vocab_size", "hardware", "negatives"),
    [(8000, CPU, 512), (1000, CPU, 0), (8000, Hardware(cores=8, bfloat16=True, gpu=True), 0)],
)
def test_the_softmax_is_sampled_only_where_that_saves_work(vocab_size, hardware, negatives):
    settings = f"tokenizer.vocab_size={vocab_size}", "training.batch_tokens=500"
    assert chosen(30_000, *settings, hardware=hardware).training.negatives == negatives
    assert chosen(30_000, *settings, hardware=hardware, fine_tuning=True).training.negatives == 0


def test_a_setting_that_is_given_is_never_replaced():
    config = chosen(30_000, "model.dropout=0", "training.precision=float32", "training.batch_tokens=77")
    assert (config.model.dropout, config.training.precision, config.training.batch_tokens) == (
        0,
        "float32",
        77,
    )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["model.width=128"], (1, 128, 2, False)),
        (["model.width=192"], (1, 96, 1, True)),
        (["model.width=192", "model.feed_forward=false"], (1, 96, 2, False)),
        (["model.width=256"], (2, 128, 2, True)),
        (["model.width=256", "model.encoder_units=256"], (1, 256, 2, True)),
        (["model.width=256", "model.bidirectional=false"], (1, 256, 2, True)),
    ],
)
def test_the_layers_follow_the_width(settings, expected):
    model = chosen(30_000, *settings).model
    assert (model.encoder_layers, model.encoder_units, model.decoder_layers, model.feed_forward) == expected


@pytest.mark.parametrize(
    ("flags", "cores", "settings", "threads"),
    [
        ("avx2", 2, {}, "1"),
        ("avx2", 2, {"batch_tokens": 900, "accumulate": 2}, "1"),
        ("avx2", 2, {"batch_tokens": 900}, None),
        ("avx2", 2, {"jit": "on"}, None),
        ("avx2", 16, {}, None),
        ("avx2 avx512f", 2, {}, None),
    ],
)
def test_operations_stay_whole_only_where_no_core_would_idle(monkeypatch, flags, cores, settings, threads):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr("keras_s2s.trainer.planning.hardware._cpu_flags", flags.split)
    monkeypatch.setattr("keras_s2s.trainer.planning.hardware.available_cores", lambda: cores)
    keep_operations_whole(TrainingConfig(**settings))
    assert os.environ.get("TF_NUM_INTRAOP_THREADS") == threads


@pytest.mark.parametrize(("width", "pieces"), [(128, 5120), (192, 8192)])
def test_a_model_with_the_lexical_shortcut_gets_more_pieces(width, pieces):
    config = chosen(30_000, f"model.width={width}", "training.max_minutes=10")
    assert config.tokenizer.vocab_size == pieces


def test_the_lexical_shortcut_is_never_on_without_the_copy_head():
    with pytest.raises(UserError, match=r"model\.lexical .* model\.copy=false"):
        load_config(None, ["model.lexical=true", "model.copy=false"])
    assert not chosen(30_000, "model.width=256", "model.copy=false").model.lexical
    words = "tokenizer.kind=symbols", "model.width=256"
    unasked = chosen(30_000, *words, task=TRANSLITERATION).model
    asked = chosen(30_000, *words, "model.lexical=true", task=TRANSLITERATION).model
    assert (unasked.copy, unasked.lexical, asked.copy, asked.lexical) == (False, False, True, True)
