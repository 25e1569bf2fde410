"""Recognise a file whose lines are not the units of its text, and so cannot be paired by their number."""

import re
from itertools import islice

from keras_s2s.corpora.files.file import CorpusFile

_SAMPLE_LINES = 100
# It may hold line breaks, and go on beyond the sample.
_QUOTED_CELL = re.compile(r'(?<![^\n,;\t])"(?:[^"]|"")*+(?:"(?![^\n,;\t])|\Z)')
_KEYED = r"""(?m)^ *([\w.'-]+|".*") *[=:]"""
# Each kind with a start that no sentence has, and with file names under which a weaker sign is enough.
_KINDS = {
    "JSON": (r'[\[{]\s*\n[\[{\s]*"', "json jsonc json5 arb", r"(?m)^[\[{]"),
    "XML or HTML": (
        r"(?i)<(\?xml\s|!DOCTYPE\s|(html|resources|tmx|xliff|srcset|refset|tstset)(\s[^>]*)?>\s*<)",
        "xml html htm xhtml xlf xliff resx sgm sgml",
        r"\A<",
    ),
    "a gettext catalogue": (r'(#.*\n|\n)*(msgctxt|msgid) "', "po pot", r'(?m)^msgid "'),
    "subtitles": (r"WEBVTT\b|\[Script Info\]|\d+\n[\d:,.]+ --> ", "srt vtt", " --> "),
    "PHP": (r"<\?php\s", "php", r"<\?php"),
    "RTF": (r"\{\\rtf\d", "rtf", r"\\rtf\d"),
    "a table of keyed strings": (
        r'("[^"\n]*" = ".*";\n){2}',
        "properties strings yaml yml toml ini ftl",
        _KEYED,
    ),
}


def structure_of(file: CorpusFile) -> str | None:
    """What a file is, unless it is plain lines of text."""
    if (kind := markup_of(file)) or not holds_pairs(file):
        return kind
    return {".tsv": "a table", ".csv": "a table", ".tmx": "TMX"}.get(file.suffix, "JSON Lines")


def holds_pairs(file: CorpusFile) -> bool:
    if file.suffix in (".tmx", ".jsonl", ".ndjson"):
        return True
    separators = {".tsv": "\t", ".csv": ",;\t"}.get(file.suffix, "")
    start = "\n".join(islice(file.lines(), _SAMPLE_LINES))
    lines = list(filter(None, _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), start).split("\n")))
    return bool(lines) and any(all(separator in line for line in lines) for separator in separators)


def markup_of(file: CorpusFile) -> str | None:
    start = "\n".join(line[:2000] for line in islice(file.lines(), _SAMPLE_LINES)).strip()
    for kind, (sure_sign, suffixes, weak_sign) in _KINDS.items():
        if re.match(sure_sign, start) or (
            file.suffix[1:] in suffixes.split() and re.search(weak_sign, start)
        ):
            return kind
    return None
