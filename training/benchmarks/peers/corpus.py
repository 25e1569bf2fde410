"""Multi30k en-de, cut into the subword pieces that a peer trains on."""

import gzip
from pathlib import Path

import sentencepiece


def read_multi30k(data: Path, split: str, language: str) -> list[str]:
    path = data / "multi30k" / f"{split}.{language}.gz"
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} does not exist; put the files of data/task1/raw of github.com/multi30k/dataset there"
        )
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as lines:
        return [line.strip() for line in lines]


def ensure_corpus(data: Path, cache: Path, pieces: int) -> Path:
    """Return a folder that holds bpe.model, pieces.txt, and train.en and train.de as pieces."""
    folder = cache / "peers" / f"corpus-{pieces}"
    if (folder / "pieces.txt").exists():
        return folder
    sides = {language: read_multi30k(data, "train", language) for language in ("en", "de")}
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "bpe.model").open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sides["en"] + sides["de"]),
            model_writer=model,
            model_type="bpe",
            vocab_size=pieces,
            character_coverage=1.0,
            minloglevel=2,
        )
    tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(folder / "bpe.model"))
    for language, texts in sides.items():
        cut = tokenizer.encode(texts, out_type=str)
        _write_lines(folder / f"train.{language}", [" ".join(pieces) for pieces in cut])
    # Each toolkit adds special tokens of its own.
    ordinary = [i for i in range(len(tokenizer)) if not (tokenizer.is_control(i) or tokenizer.is_unknown(i))]
    _write_lines(folder / "pieces.txt", tokenizer.id_to_piece(ordinary))
    return folder


def _write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
