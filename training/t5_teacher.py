"""Translate English lines with Google's T5 (Raffel et al., 2020; Apache-2.0), as a teacher for `teach`.

    python -m venv .venv-t5 && .venv-t5/bin/pip install torch transformers
    keras-s2s teach --command ".venv-t5/bin/python training/t5_teacher.py French" \\
        --source-lang en --target-lang fr --input plain.en --output taught.tsv

The first run downloads the model, of 240 MB, from the Hugging Face hub.
"""

import argparse
import sys

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

BATCH_SIZE = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("language", choices=["French", "German", "Romanian"])
    parser.add_argument("--model", default="google-t5/t5-small")
    given = parser.parse_args()
    tokenizer, model = (
        AutoTokenizer.from_pretrained(given.model),
        AutoModelForSeq2SeqLM.from_pretrained(given.model),
    )
    prompts = [f"translate English to {given.language}: {line.decode().strip()}" for line in sys.stdin.buffer]
    # Lines of like length share a batch, which saves most of the padding.
    order, outputs = sorted(range(len(prompts)), key=lambda index: len(prompts[index])), {}
    for start in range(0, len(order), BATCH_SIZE):
        indices = order[start : start + BATCH_SIZE]
        batch = tokenizer([prompts[index] for index in indices], padding=True, return_tensors="pt")
        found = model.generate(**batch, max_new_tokens=2 * batch["input_ids"].shape[1])
        for index, ids in zip(indices, found.tolist(), strict=True):
            # `<unk>` stays, for `teach` to see. A line that did not end is left blank.
            pieces = ids[1 : ids.index(tokenizer.eos_token_id)] if tokenizer.eos_token_id in ids else []
            outputs[index] = tokenizer.decode(pieces, clean_up_tokenization_spaces=False)
    sys.stdout.buffer.writelines(f"{outputs[index]}\n".encode() for index in range(len(prompts)))


if __name__ == "__main__":
    main()
