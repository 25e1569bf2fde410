"""The export format: its files, and the manifest that tells a client in any language how to use them."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from keras_s2s.artifacts.files import CARD, HeldFile, read_versioned
from keras_s2s.artifacts.trained import Trained
from keras_s2s.errors import UserError
from keras_s2s.limits import MAX_LINE_BYTES
from keras_s2s.text.characters import UNSPACED
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.warnings import WARNING_BITS
from keras_s2s.tokenizer import terms
from keras_s2s.tokens import END, PAD, START, UNK
from keras_s2s.version import __version__

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.model"
# Where a SavedModel keeps those two files.
EXTRA_ASSETS = "assets.extra"
SAVED_MODEL = "saved_model.pb"
SEARCH_GRAPH = "model.onnx"
CONSTRAINED_GRAPH = "constrained.onnx"
SCORE_GRAPH = "score.onnx"
TEXT_GRAPH = "text.onnx"
# The manifest's key for the CRC-32 of each file of the model, by its path in the export. Early ones lack it.
CHECKSUMS = "crc32"
SEARCH_OUTPUTS = ["target_ids", "scores", "log_probs", "truncated"]
SCORE_OUTPUTS = ["token_log_probs", "predicted_ids", "attention"]
# Scores below this mark the empty slots of a search's result.
EMPTY_SLOT_BELOW = -1e8


class ModelInfo(NamedTuple):
    kind: str  # keras, savedmodel or onnx
    path: Path
    source_lang: str | None
    target_lang: str | None
    max_tokens: int
    beam_size: int
    n_best: int
    length_penalty: float
    conventions: Conventions | None = None
    max_output_tokens: int | None = None  # of an export that was made with such a limit
    beam_margin: float | None = None  # likewise
    # What an export's graphs do with text. None is what a `Translator` does by default.
    split: bool | None = None
    protect: bool | None = None
    patterns: tuple[str, ...] = ()  # a `Translator` protects these too


def version_folders(parent: Path) -> list[Path]:
    """The children that TF Serving takes for versions, oldest first."""
    children = [child for child in parent.glob("*") if child.name.isascii() and child.name.isdigit()]
    return sorted(children, key=lambda child: int(child.name))


def read_manifest(path: Path, kind: str, export: Path) -> tuple[ModelInfo, dict[str, Any]]:
    try:
        manifest = read_versioned(path, FORMAT_VERSION)
        search = manifest["search"]
        manifest[CHECKSUMS] = dict(manifest.get(CHECKSUMS, {}))
        info = ModelInfo(
            kind,
            export,
            manifest["source_lang"],
            manifest["target_lang"],
            int(manifest["max_source_tokens"]),
            int(search["beam_size"]),
            int(search["n_best"]),
            float(search["length_penalty"]),
            Conventions.from_json(manifest["conventions"]) if manifest.get("conventions") else None,
            manifest.get("max_output_tokens"),
            manifest.get("beam_margin"),
            manifest.get("split"),
            manifest.get("protect"),
            tuple(manifest.get("protect_patterns", ())),
        )
    except FileNotFoundError as error:
        raise UserError(f"{path} is missing; copy the whole folder that `keras-s2s export` wrote") from error
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged or unreadable: {error!r}") from error
    return info, manifest


@dataclass(frozen=True)
class ExportOptions:
    beam_size: int
    n_best: int
    length_penalty: float
    int8: bool = False
    shortlist: bool = False
    max_output_tokens: int | None = None
    beam_margin: float | None = None
    split: bool = True
    protect: bool = True
    patterns: tuple[str, ...] = ()  # more to protect

    @property
    def built_in(self) -> dict[str, Any]:
        """The search options that no caller of the export can change."""
        return {"max_output_tokens": self.max_output_tokens, "beam_margin": self.beam_margin}


def describe(run: Trained, options: ExportOptions, kind: str) -> dict[str, Any]:
    return {
        "format": f"keras-s2s-{kind}",
        "format_version": FORMAT_VERSION,
        "written_by": f"keras-s2s {__version__}",
        "source_lang": run.source_lang,
        "target_lang": run.target_lang,
        "tokenizer_crc32": zlib.crc32(run.load_tokenizer().model_bytes),
        "card_crc32": zlib.crc32(run.card) if run.card else None,
        "max_source_tokens": run.max_tokens,
        **options.built_in,
        "exact": not (options.int8 or options.shortlist),
        "shortlist": options.shortlist,
        "split": options.split,
        "protect": options.protect,
        "protect_patterns": options.patterns,
        "max_text_bytes": MAX_LINE_BYTES,
        "search": {name: getattr(options, name) for name in ("beam_size", "n_best", "length_penalty")},
        "conventions": run.conventions and asdict(run.conventions),
    }


def describe_onnx(run: Trained, options: ExportOptions, export: Path) -> dict[str, Any]:
    tokenizer = run.load_tokenizer()
    source = {
        "source_ids": "int32 [batch, length]: the tokenizer's ids with nothing added, right-padded with 0"
    }
    settings = {
        "beam_size": "optional int32 scalar, at least 1",
        "n_best": "optional int32 scalar; no more than beam_size come back",
        "length_penalty": "optional float32 scalar, from 0 to 10",
    }
    hypotheses = {
        "target_ids": "int32 [batch, n_best, length]: best first, right-padded with 0, without END",
        "scores": f"float32 [batch, n_best]; below {EMPTY_SLOT_BELOW:g} the slot is empty",
        "log_probs": "float32 [batch, n_best]: the plain sum, END included",
        "truncated": "bool [batch, n_best]: the output reached its length limit",
    }
    constraints = {
        "prefix_ids": "int32 [batch, length]: how each output starts; all 0 for none",
        "term_ids": "int32 [batch, terms, length]: phrases that each output must hold; all 0 for none",
    }
    text = {
        "inputs": {"text": "uint8 [batch, bytes]: UTF-8, right-padded with 0"},
        "outputs": {
            "translation": "uint8 [batch, bytes], like text",
            "translations": "uint8 [batch, n_best, bytes]: best first, all different",
            "scores": hypotheses["scores"],
            "truncated": hypotheses["truncated"],
            "source_truncated": "bool [batch]: some of the text was not read",
            "warnings": "int32 [batch]: the sum of the `warning_bits` that apply",
            "confidence": "float32 [batch], from 0 to 1: that of the text's least sure sentence",
        },
        "warning_bits": WARNING_BITS,
    }
    return describe(run, options, "onnx") | {
        "int8": options.int8,
        "standard_operators_only": not options.int8,
        "model": SEARCH_GRAPH,
        "model_bytes": (export / SEARCH_GRAPH).stat().st_size,
        "tokenizer": TOKENIZER,
        "ids": {"pad": PAD, "unk": UNK, "start": START, "end": END},
        "encoding": "Encode with SentencePiece, which also normalises; keep the first max_source_tokens ids.",
        "decoding": {
            "steps": "Drop the 0s, decode with SentencePiece, delete `drop`, turn `space` into ' ', trim.",
            "drop": tokenizer.drop_pattern,
            "space": tokenizer.space_pattern,
        },
        "terms": {
            "steps": "If a term starts with `unspaced`, encode `glue` + term, then remove the ids of `glue`.",
            "unspaced": f"[{UNSPACED}]",
            "glue": terms.GLUE,
        },
        "graphs": {
            SEARCH_GRAPH: {"inputs": source | settings, "outputs": hypotheses},
            CONSTRAINED_GRAPH: {
                "inputs": source | constraints | settings,
                "outputs": hypotheses,
                "external_data": SEARCH_GRAPH,
            },
            SCORE_GRAPH: {
                "inputs": source | {"target_ids": "int32 [batch, length], like source_ids"},
                "outputs": {
                    "token_log_probs": "float32 [batch, length + 1]: each token's, then END's, then 0",
                    "predicted_ids": "int32 [batch, length + 1]: the likeliest token at each position",
                    "attention": "float32 [batch, length + 1, source length]",
                },
                "external_data": SEARCH_GRAPH,
            },
            **({TEXT_GRAPH: text} if (export / TEXT_GRAPH).exists() else {}),
        },
    }


def write_description(export: Path, run: Trained, manifest: dict[str, Any], subfolder: str = "") -> None:
    """Add the tokenizer, the card and the manifest, with a checksum of each file in `export` so far."""
    files = sorted(path for path in export.rglob("*") if path.is_file())
    checksums = {path.relative_to(export).as_posix(): HeldFile(path).crc32 for path in files}
    folder, text = export / subfolder, json.dumps(manifest | {CHECKSUMS: checksums}, indent=2)
    folder.mkdir(exist_ok=True)
    (folder / TOKENIZER).write_bytes(run.load_tokenizer().model_bytes)
    if run.card:
        (folder / CARD).write_bytes(run.card)
    (folder / MANIFEST).write_text(f"{text}\n", encoding="utf-8")
