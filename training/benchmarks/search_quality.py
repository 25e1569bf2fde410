"""What each runtime and shortcut does to the output, on Multi30k at beam 5. Nothing here is timed."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import sacrebleu

from keras_s2s import Glossary, Translator
from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.inference import Inference
from keras_s2s.search.stopping import pool_cannot_improve
from keras_s2s.tokenizer.padding import padded
from training.benchmarks.own_model import EXPORTS, benchmark_parser, ensure_export, ensure_run
from training.benchmarks.peers.corpus import read_multi30k

# Two words are taken for translations of each other from this Dice coefficient on.
_LEAST_DICE = 0.3


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def glossary_from_references(pairs: list[tuple[str, str]], training: list[tuple[str, str]]) -> dict[str, str]:
    """Source words, each with the German noun that all its references hold and that goes with it most."""
    shared: dict[str, set[str]] = {}
    for source, reference in pairs:
        nouns = {word for word in words(reference.partition(" ")[2]) if word.istitle()}
        for word in words(source.lower()):
            shared[word] = shared.get(word, nouns) & nouns
    sources, targets, together = Counter(), Counter(), defaultdict(Counter)
    for source, target in [*training, *pairs]:
        source_words, target_words = words(source.lower()), words(target)
        sources.update(source_words)
        targets.update(target_words)
        for word in source_words & shared.keys():
            together[word].update(shared[word] & target_words)
    glossary = {}
    for word, counts in sorted(together.items()):
        dice = [(2 * count / (sources[word] + targets[noun]), noun) for noun, count in counts.items()]
        if dice and max(dice)[0] >= _LEAST_DICE:
            glossary[word] = max(dice)[1]
    return glossary


def search_to_the_exact_bound(run: Path, translator: Translator, sources: list[str]) -> list[str]:
    search = Inference.from_run(RunFolder(run), stop=pool_cannot_improve).search
    ids = translator.tokenizer.encode(sources)
    batches = (search(padded(ids[start : start + 50])).target_ids[:, 0] for start in range(0, len(ids), 50))
    return [text for batch in batches for text in translator.tokenizer.decode(batch.numpy())]


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--split", default="test_2016_flickr")
    given = parser.parse_args()
    sources, references = (read_multi30k(given.data, given.split, side) for side in ("en", "de"))
    run = ensure_run(given.data, given.cache, given.minutes)
    paths = {"keras": run} | {name: ensure_export(run, name) for name in EXPORTS}
    translators = {name: Translator.load(path, batch_size=64) for name, path in paths.items()}

    def bleu(outputs: list[str]) -> str:
        return f"{sacrebleu.corpus_bleu(outputs, [references]).score:.2f}"

    def equal(first: list[str], second: list[str]) -> int:
        return int(np.sum(np.array(first) == np.array(second)))

    print(f"Of {len(sources)} sentences\n")
    print("| Model | BLEU | As Keras, batch 64 | As Keras, batch 1 | Batch 1 as 64 | model.onnx, MB |")
    print("| --- " * 6 + "|")
    plain = translators["keras"].translate(sources, split=False)
    for name, translator in translators.items():
        many, single = (
            one.translate(sources, split=False) for one in (translator, Translator(translator.backend, 1))
        )
        graph = paths[name] / "model.onnx"
        size = f"{graph.stat().st_size / 1e6:.2f}" if graph.exists() else ""
        counts = " | ".join(str(equal(*pair)) for pair in ((many, plain), (single, plain), (many, single)))
        print(f"| {name} | {bleu(many)} | {counts} | {size} |")
    weights = translators["keras"].backend.inference.model.count_params()
    share = (paths["onnx"] / "model.onnx").stat().st_size / weights / 4
    print(f"\n{weights} weights; model.onnx is {share:.3f} of 4 bytes each")

    exact = search_to_the_exact_bound(run, translators["keras"], sources)
    bare = translators["keras"].translate(sources, split=False, protect=False)
    print(f"With no protection: BLEU {bleu(bare)}")
    print(f"And the exact stopping rule: BLEU {bleu(exact)}; {equal(exact, bare)} outputs stay the same")
    print(f"Greedy: BLEU {bleu(translators['onnx'].translate(sources, split=False, beam_size=1))}")

    training = list(zip(*(read_multi30k(given.data, "train", side) for side in ("en", "de")), strict=True))
    entries = glossary_from_references(list(zip(sources, references, strict=True)), training)
    glossary = Glossary(entries)
    required = [glossary.terms([source])[0] for source in sources]
    print(f"\nGlossary of {len(entries)} terms, required {sum(map(len, required))} times\n")
    print("| Model | Terms present | BLEU |\n| --- | --- | --- |")
    for name in ("no glossary", "keras", "savedmodel", "onnx"):
        outputs = (
            translators[name].translate(sources, split=False, glossary=glossary)
            if name in translators
            else plain
        )
        present = sum(
            len(words(output) & set(terms)) for output, terms in zip(outputs, required, strict=True)
        )
        print(f"| {name} | {present} | {bleu(outputs)} |")


if __name__ == "__main__":
    main()
