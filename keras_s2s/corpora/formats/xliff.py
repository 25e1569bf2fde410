"""Pairs from XLIFF 1.2 and 2, the files that go to and from translators."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.bilingual import FUZZY, UNTRANSLATED, BilingualCorpus, Entry
from keras_s2s.corpora.formats.xml_units import XML_LANG, Unit, read_units, segment_texts

# A target in one of these states is a copy of the source, or a draft.
_STATES = {
    **dict.fromkeys(["new", "needs-translation", "initial"], UNTRANSLATED),
    **dict.fromkeys(["needs-adaptation", "needs-l10n"], FUZZY),
    **dict.fromkeys(["needs-review-translation", "needs-review-adaptation", "needs-review-l10n"], FUZZY),
}
_SIGNED_OFF = ("final", "signed-off")
# These say that a tool proposed the target.
_PROPOSALS = ("fuzzy-match", "mt-suggestion", "tm-suggestion", "leveraged-mt")
_MEMOQ_STATUS = "{MQXliff}status"
_MEMOQ_FINISHED = ("Confirmed", "Proofread")  # ends of names, such as ManuallyConfirmed
_TRADOS_FINISHED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")


class XliffCorpus(BilingualCorpus):
    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        super().__init__(file.name, "XLIFF", file.options)

    def _entries(self) -> Iterator[Entry]:
        for unit in read_units(self._file, "xliff", ("trans-unit", "unit")):
            if unit.element.get("restype") == "x-gettext-domain-header":
                continue
            originals = [*_child(unit.element, "originalData")]
            unconfirmed = _unconfirmed_in_trados(unit.element)
            for holder in unit.element.findall("{*}segment") or [unit.element]:
                target = _child(holder, "target")
                reason = _reason_to_skip(unit, holder, target)
                for sides in _sentences(holder, target):
                    original, translation = segment_texts(self._file, unit.line, sides, originals)
                    mark = sides[0].get("mid")
                    is_draft = mark in unconfirmed if mark else bool(unconfirmed)
                    skipped_as = reason or (FUZZY if is_draft else None)
                    yield Entry(original, translation, _languages(unit, target), skipped_as)


def _reason_to_skip(unit: Unit, holder: Element, target: Element) -> str | None:
    if unit.attributes.get("translate") == "no":
        return "not to be translated"
    if target.get("equiv-trans") == "no":
        return "not equivalent"
    state, qualifier = target.get("state") or holder.get("state", ""), target.get("state-qualifier", "")
    approved, status = holder.get("approved"), holder.get(_MEMOQ_STATUS)
    if status == "NotStarted":
        return UNTRANSLATED
    is_draft = (
        approved == "no"
        or qualifier.startswith("rejected")
        or (qualifier in _PROPOSALS and approved != "yes" and state not in _SIGNED_OFF)
        or (status and not status.endswith(_MEMOQ_FINISHED))
    )
    return _STATES.get(state, FUZZY if is_draft else None)


def _unconfirmed_in_trados(unit: Element) -> set[str]:
    """Trados gives each sentence a status of its own. One that was split has the id "2 a"."""
    segments = unit.iterfind("{*}seg-defs/{*}seg")
    return {
        one.get("id", "").replace(" ", "_x0020_")
        for one in segments
        if one.get("conf") not in _TRADOS_FINISHED
    }


def _languages(unit: Unit, target: Element) -> tuple[str | None, str | None]:
    declared = unit.attributes.get
    target_lang = declared("trgLang") or declared("target-language") or target.get(XML_LANG)
    return declared("srcLang") or declared("source-language"), target_lang


def _sentences(holder: Element, target: Element) -> list[tuple[Element, Element]]:
    """XLIFF 1.2 may mark a paragraph's sentences, in a copy of the source and in the target."""
    sources, targets = (
        {mark.get("mid"): mark for mark in side.iterfind(".//{*}mrk[@mtype='seg']")}
        for side in (_child(holder, "seg-source"), target)
    )
    if sources and targets and targets.keys() <= sources.keys():
        return [(source, targets.get(name, Element("mrk"))) for name, source in sources.items()]
    return [(_child(holder, "source"), target)]


def _child(element: Element, tag: str) -> Element:
    """An empty one, if it is missing."""
    return next(element.iterfind("{*}" + tag), Element(tag))
