import re
from pathlib import Path

import pytest

from keras_s2s.config import Config, load_config
from keras_s2s.errors import UserError

ROOT = Path(__file__).parents[1]


def test_overrides_win_over_the_file_and_are_typed(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text('[model]\nwidth = 64\ncell = "rnn"\ndropout = 0.2\n')
    config = load_config(path, ["model.width=32", "model.bidirectional=false", "model.dropout=auto"])
    assert (config.model.width, config.model.cell) == (32, "rnn")
    assert config.model.bidirectional is False
    assert config.model.dropout is None


def test_nested_and_dotted_mappings_mean_the_same():
    assert load_config({"model": {"width": 32}}) == load_config(None, {"model.width": 32}) != Config()


def test_attention_none_is_a_choice_and_not_a_missing_value():
    assert load_config(None, ["model.attention=none"]).model.attention == "none"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.atention=dot", "unknown setting model.atention; did you mean model.attention?"),
        ("width=32", "did you mean model.width?"),
        ("training.dropout=0.1", "did you mean model.dropout?"),
        ("tokenizer.zzz=1", "choose from tokenizer.kind"),
        ("model.cell=sru", "model.cell cannot be 'sru': it should be 'gru', 'lstm' or 'rnn'"),
        ("model.dropout=1", "model.dropout cannot be '1'"),
        ("training.max_minutes=nan", "training.max_minutes cannot be"),
        ("model.width=30", "model.width (30) must be a multiple of model.heads (4)"),
        ("model.width", "write it as section.key=value"),
    ],
)
def test_a_wrong_setting_is_named_with_the_way_out(setting, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load_config(None, [setting])


def test_a_missing_or_malformed_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"cannot read the config file .*a\.toml"):
        load_config(tmp_path / "a.toml")
    (tmp_path / "a.toml").write_text("[model\n")
    with pytest.raises(UserError, match=r"a\.toml is not valid TOML.*line 1"):
        load_config(tmp_path / "a.toml")


def test_the_manual_lists_exactly_the_settings_there_are():
    rows = re.findall(r"^\| `(\w+\.\w+)` \|", (ROOT / "docs/training.md").read_text(), re.MULTILINE)
    assert sorted(rows) == sorted(Config().settings())


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("training/recipes/*.toml")), ids=lambda path: path.name)
def test_every_recipe_is_valid_and_has_a_budget(recipe):
    training = load_config(recipe).training
    assert training.max_minutes or training.max_steps
