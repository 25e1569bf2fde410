"""The translated messages of a PO or MO file, as pairs."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.bilingual import FUZZY, OBSOLETE, BilingualCorpus, Entry
from keras_s2s.corpora.formats.catalogue import Catalogue
from keras_s2s.text.directives import Message
from keras_s2s.text.languages import language_of_code

if TYPE_CHECKING:
    from polib import POEntry


class CatalogueCorpus(BilingualCorpus):
    def __init__(self, file: CorpusFile) -> None:
        self._catalogue = Catalogue(file)
        super().__init__(file.name, "a gettext catalogue", file.options)

    def _entries(self) -> Iterator[Entry]:
        # Qt writes "C" for the language of the source code.
        original = language_of_code(self._catalogue.header.get("x-source-language", ""))
        languages = original, self._catalogue.language
        for entry in self._catalogue.entries:
            if reason := OBSOLETE if entry.obsolete else FUZZY if "fuzzy" in entry.flags else None:
                yield Entry(languages=languages, skipped_as=reason)
            elif entry.msgid_plural:
                yield from (Entry(*texts, languages) for texts in self._plurals(entry))
            else:
                yield Entry(entry.msgid, entry.msgstr, languages)
        for _ in range(self._catalogue.system_dependent):
            yield Entry(languages=languages, skipped_as="system-dependent")

    def _plurals(self, entry: "POEntry") -> list[tuple[str, str]]:
        """The singular with the form for 1, and the plural with the form that most numbers take."""
        forms, texts = self._forms, entry.msgstr_plural
        one = next((form for form, numbers in enumerate(forms) if 1 in numbers), 0)
        # Without a header, an entry may have fewer forms than its language's usual rule.
        present = [form for form in range(len(forms)) if form in texts and form != one]
        many = max(present, key=lambda form: len(forms[form]), default=one if len(forms) == 1 else -1)
        # Where 21 takes the form of 1, it says "%d file" and is no translation of "One file".
        singular, plural = Message(entry.msgid, entry.flags), Message(entry.msgid_plural, entry.flags)
        fits = max(forms[one], default=0) <= 1 or singular.has_arguments_of(plural, or_fewer=False)
        pairs = [(entry.msgid, texts.get(one, "")), (entry.msgid_plural, texts.get(many, ""))]
        return pairs if fits and any(texts.values()) else pairs[1:]

    @cached_property
    def _forms(self) -> list[list[int]]:
        return self._catalogue.plural_forms(None)
