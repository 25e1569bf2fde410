"""Score Multi30k translations as the papers do: lowercased, Moses-normalised and Moses-tokenised.

python -m training.benchmarks.paper_score OUTPUT test_2016_flickr.lc.norm.tok.de

It needs `pip install sacremoses`.
"""

import argparse
from pathlib import Path

import sacrebleu
import sacremoses

from keras_s2s.corpora.files.lines import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("reference", type=Path, help="already in that form; its suffix names the language")
    given = parser.parse_args()
    language = given.reference.suffix.removeprefix(".")
    normaliser, tokeniser = sacremoses.MosesPunctNormalizer(language), sacremoses.MosesTokenizer(language)
    outputs = [
        tokeniser.tokenize(normaliser.normalize(line.lower()), return_str=True)
        for line in read_lines(given.output)
    ]
    print(sacrebleu.corpus_bleu(outputs, [list(read_lines(given.reference))], tokenize="none", force=True))


if __name__ == "__main__":
    main()
