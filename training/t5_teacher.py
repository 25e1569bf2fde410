"""Translate English lines with Google's T5 (Raffel et al., 2020; Apache-2.0), as a teacher for `teach`.

    python -m venv .venv-t5 && .venv-t5/bin/pip install ctranslate2 torch transformers
    keras-s2s teach --command ".venv-t5/bin/python training/t5_teacher.py French" \\
        --source-lang en --target-lang fr --input plain.en --output taught.tsv

The first run downloads each model from the Hugging Face hub, and converts it for CTranslate2.
"""

import argparse
import math
import re
import sys
from pathlib import Path

import ctranslate2
from tokenizers import Tokenizer

BATCH_SIZE = 64
# Mean log-probabilities. A quarter of FLORES's dev set falls below the first, and is given to `--second`.
# Below the other a translation is often invented, and is left blank.
UNSURE, INVENTED = -0.34, -0.7


def translate(model: str, prompts: list[str], cache: Path) -> list[tuple[str, float]]:
    """Each translation with its mean log-probability."""
    folder = cache / model
    if not (folder / "tokenizer.json").exists():
        converter = ctranslate2.converters.TransformersConverter(model, copy_files=["tokenizer.json"])
        converter.convert(str(folder), quantization="int8", force=True)
    tokenizer, translator = (
        Tokenizer.from_file(str(folder / "tokenizer.json")),
        ctranslate2.Translator(str(folder)),
    )
    sources = [one.tokens for one in tokenizer.encode_batch(prompts)]
    # Lines of like length share a batch, which saves most of the padding.
    order, found = sorted(range(len(sources)), key=lambda index: len(sources[index])), {}
    for start in range(0, len(order), BATCH_SIZE):
        indices = order[start : start + BATCH_SIZE]
        batch = [sources[index] for index in indices]
        options = {"max_decoding_length": 2 * len(batch[-1]), "return_scores": True, "return_end_token": True}
        for index, one in zip(
            indices, translator.translate_batch(batch, beam_size=1, **options), strict=True
        ):
            *pieces, last = one.hypotheses[0]
            # T5 has no piece for À. Any other `<unk>` stays, for `teach` to see.
            text = re.sub("^<unk> ", "À ", "".join(pieces).replace("▁", " ").strip())
            found[index] = text, one.scores[0] if last == "</s>" else -math.inf
    return [found[index] for index in range(len(sources))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("language", choices=["French", "German", "Romanian"])
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--second", help="a better model, for the lines that the first is unsure of")
    parser.add_argument("--cache", type=Path, default=Path(sys.prefix, "t5"), help="for the converted models")
    given = parser.parse_args()
    prompts = [f"translate English to {given.language}: {line.decode().strip()}" for line in sys.stdin.buffer]
    found = dict(enumerate(translate(given.model, prompts, given.cache)))
    if given.second:
        hard = [index for index, (_, score) in found.items() if score < UNSURE]
        found.update(
            zip(hard, translate(given.second, [prompts[index] for index in hard], given.cache), strict=True)
        )
    sys.stdout.buffer.writelines(f"{text * (score > INVENTED)}\n".encode() for text, score in found.values())


if __name__ == "__main__":
    main()
