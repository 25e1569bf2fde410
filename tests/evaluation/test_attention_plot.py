import os
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.image import imread

from keras_s2s import UserError
from keras_s2s.evaluation import plot_attention
from keras_s2s.evaluation.attention_plot import labelled
from keras_s2s.evaluation.drawing import families_for, fonts_to_install
from keras_s2s.runtime import AttentionMap


def diagonal(*pieces):
    return AttentionMap(list(pieces), list(pieces), np.eye(len(pieces)))


@pytest.fixture
def cjk_font():
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("Noto Sans CJK is not installed")


def test_the_source_runs_across_and_the_translation_down(tmp_path):
    weights = np.zeros((2, 12))
    weights[0] = 1
    plot_attention(AttentionMap(["▁a"] * 12, ["▁x", "▁y"], weights), tmp_path / "a.png")
    darkest = np.abs(imread(tmp_path / "a.png") - matplotlib.colormaps["Blues"](1.0)).max(2) < 0.01
    widest, tallest = darkest.sum(1).max(), darkest.sum(0).max()
    assert widest / tallest == pytest.approx(12, rel=0.1)


def test_dollars_and_tags_are_drawn_as_written_whatever_the_users_settings(tmp_path):
    with matplotlib.rc_context({"text.usetex": True}):
        plot_attention(diagonal("▁$x$", "$\\frac$", "<script>"), tmp_path / "a.svg")
    svg = (tmp_path / "a.svg").read_text()
    dollars = re.findall(r'<use xlink:href="#DejaVuSans-(?:24|7)"', svg)  # by code point, or by glyph
    assert len(dollars) == 8
    assert "<script>" not in svg


def test_bytes_are_joined_into_their_character_and_rows_still_sum_to_one():
    cat = ["<0xE7>", "<0x8C>", "<0xAB>"]
    weights = np.array([[0.1, 0.2, 0.3, 0.4], [0.5, 0.1, 0.1, 0.3], [1, 0, 0, 0]])
    shown = labelled(AttentionMap(["▁a", *cat], ["<0xC3>", "<0xA9>", "▁b"], weights))
    assert shown.sources == [("a", True), ("猫", False)]
    assert shown.targets == [("é", False), ("b", True)]
    np.testing.assert_allclose(shown.weights, [[0.3, 0.7], [1, 0]])


@pytest.mark.parametrize(
    ("pieces", "texts"),
    [
        (["<0xE7>", "<0x8C>", "▁a"], ["0xE7", "0x8C", "a"]),
        (["<0xAB>", "<0x41>", "<0x42>"], ["0xAB", "A", "B"]),
        (["▁", "<0x20>", "\u200d", "\u0301"], ["␣", "␣", "U+200D", "◌\u0301"]),
    ],
    ids=["cut short", "stray byte", "invisible"],
)
def test_every_label_shows_something(pieces, texts):
    assert [label.text for label in labelled(diagonal(*pieces)).sources] == texts


@pytest.mark.usefixtures("cjk_font")
def test_an_installed_font_draws_what_the_default_lacks(tmp_path, caplog):
    # A placeholder box would be the same for both.
    for name in "猫犬":
        plot_attention(diagonal(name), tmp_path / f"{name}.png")
    assert (tmp_path / "猫.png").read_bytes() != (tmp_path / "犬.png").read_bytes()
    assert not caplog.messages


@pytest.mark.usefixtures("cjk_font")
def test_a_font_installed_after_matplotlib_listed_them_is_found(monkeypatch):
    own = [font for font in font_manager.fontManager.ttflist if font.name.startswith("DejaVu")]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    assert "Noto Sans CJK JP" in families_for("a猫")


def test_without_a_font_the_plot_is_drawn_and_one_warning_names_the_font(onnx_model, tmp_path):
    no_fonts = {"MPL_IGNORE_SYSTEM_FONTS": "1", "MPLCONFIGDIR": str(tmp_path)}
    arguments = ["plot", onnx_model, "--text", "the 猫.", "--output", tmp_path / "a.png", "--verbose"]
    done = subprocess.run(
        [sys.executable, "-m", "keras_s2s", *arguments],
        env=os.environ | no_fonts,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    [warning] = [line for line in done.stderr.splitlines() if "warning" in line.lower()]
    assert "install Noto Sans CJK" in warning
    assert imread(tmp_path / "a.png").size


def test_the_font_to_install_is_named_for_each_script():
    assert fonts_to_install("猫。한ーกि🙂") == [
        "Noto Emoji",
        "Noto Sans CJK",
        "Noto Sans Devanagari",
        "Noto Sans Thai",
    ]


@pytest.mark.parametrize(
    ("attention", "name", "message"),
    [
        (None, "a.png", "attention=True"),
        (AttentionMap(["▁a"], ["▁b"], np.zeros((1, 1))), "a.png", "model.attention=none"),
        (AttentionMap(["▁a"], [], np.zeros((0, 1))), "a.png", "translation is empty"),
        (diagonal(*"a" * 401), "a.png", "one sentence at a time"),
        (diagonal("▁a"), "a.txt", "end it in .png"),
    ],
)
def test_what_cannot_be_plotted_is_explained_and_leaves_no_file(tmp_path, attention, name, message):
    with pytest.raises(UserError, match=message):
        plot_attention(attention, tmp_path / name)
    assert not list(tmp_path.iterdir())
