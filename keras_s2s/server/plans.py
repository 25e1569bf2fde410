"""From the body of each kind of request to work for the model, or to a refusal."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.documents import html
from keras_s2s.documents.document import Document
from keras_s2s.documents.formats import CATALOGUES, DocumentFile, require_unpacked
from keras_s2s.documents.po import Filling
from keras_s2s.errors import UserError, named
from keras_s2s.limits import MAX_LINE_BYTES, is_longer
from keras_s2s.runtime import Glossary, Translation
from keras_s2s.runtime.catalogue import answer_of
from keras_s2s.runtime.files import TranslatedFile, finished, languages_of
from keras_s2s.runtime.segment import Searched, Segment
from keras_s2s.runtime.translator import Keywords, Pattern
from keras_s2s.server import libretranslate, protocol
from keras_s2s.server.limits import (
    ServerSettings,
    refuse_by_glossary,
    refuse_by_length,
    scoring_work,
    tokenising_work,
    within_limits,
)
from keras_s2s.server.page import MAX_CHARACTERS
from keras_s2s.server.scheduler import Plan
from keras_s2s.server.signatures import TOO_LONG, Row, ServedModel, TextSignature
from keras_s2s.text.directions import with_every_tag
from keras_s2s.text.messages import PROTECTED


class Planner:
    """Has a method for each route that runs the model. Each raises `UserError` for a bad request.

    Args:
        model: What will answer.
        settings: The limits on one request.
        protect: Further patterns, for the routes that are not TF Serving's.
    """

    def __init__(self, model: ServedModel, settings: ServerSettings, protect: list[Pattern]) -> None:
        self._model, self._settings, self._protect = model, settings, protect
        self._own_rules = Keywords(protect=protect or None)
        # The options are the same for every text. This one spares the first client compiling the rules.
        warm_ups = with_every_tag(model.info, ['Warm <b>up</b>, "A.B." 1.5. Now.'])
        text, *_ = model.translator.prepare(warm_ups, **model.search | self._own_rules)
        # Requests share a batch if they have the same one of these.
        self._searches = {
            count: partial(model.translator.search, options=replace(text.options, n_best=count))
            for count in (1, model.n_best)
        }

    def predict(self, body: bytes) -> Plan:
        asked = protocol.parse_predict(body, self._model.signatures, self._settings.max_texts)
        signature = asked.signature
        if isinstance(signature, TextSignature):
            return self._as_exported(asked, signature)
        self._check_sizes(asked.rows)
        for number, (text, *_) in enumerate(asked.rows, 1):
            self._model.translator.directions.choose(text, number)
        work = (signature.work(row) + tokenising_work(row) for row in asked.rows)
        costs = within_limits(enumerate(work), self._settings)
        return Plan(len(costs), signature.run, asked.rows, costs, partial(protocol.predict_reply, asked))

    def _as_exported(self, asked: protocol.PredictRequest, signature: TextSignature) -> Plan:
        """With the export's own rules. As there, a text that is too long spoils no other."""
        info, unread = self._model.info, [is_longer(text, MAX_LINE_BYTES) for (text,) in asked.rows]
        texts = ["" if is_unread else text for (text,), is_unread in zip(asked.rows, unread, strict=True)]

        def reply(found: list[Translation]) -> dict[str, Any]:
            found = [TOO_LONG if is_unread else one for one, is_unread in zip(found, unread, strict=True)]
            return protocol.predict_reply(asked, list(map(signature.answer, found)))

        rules = Keywords(split=info.split, protect=info.protect)
        return self._running_text(texts, rules, reply, signature.hypotheses)

    def translate(self, body: bytes, content_type: str = "", query: str = "") -> Plan:
        fields = libretranslate.parse_fields(body, content_type, query, self._settings.max_texts)
        if libretranslate.is_question(fields):
            return self._as_libretranslate(libretranslate.parse_question(fields, self._settings.max_texts))
        texts, glossary, target = protocol.parse_translate(fields, self._settings.max_texts)

        def described(found: Translation) -> dict[str, Any]:
            sentences = list(map(asdict, found.sentences))
            return {
                "text": found.text,
                "warnings": found.warnings,
                "confidence": found.confidence,
                "sentences": sentences,
            }

        matcher = Glossary(glossary) if glossary else None
        if matcher:
            refuse_by_glossary(texts, matcher.comparisons, self._settings)
        rules = self._own_rules | Keywords(glossary=matcher, target_lang=target)
        return self._running_text(texts, rules, lambda found: {"translations": list(map(described, found))})

    def _as_libretranslate(self, asked: libretranslate.Question) -> Plan:
        languages = libretranslate.direction(asked, self._model.info)
        rules = self._own_rules | Keywords(target_lang=languages[1])
        reply = partial(libretranslate.reply, asked, languages[0])
        if not asked.is_html:
            return self._running_text(
                asked.texts,
                rules,
                lambda found: reply([[hypothesis.text for hypothesis in one.hypotheses] for one in found]),
                self._model.n_best if asked.alternatives else 1,
            )
        self._refuse_by_length(asked.texts)
        pages = [Document(text, f"q[{index}]", languages) for index, text in enumerate(asked.texts)]
        for page in pages:
            html.read(page)

        def written(found: list[Translation]) -> dict[str, Any]:
            translations = {one.source: one.text for one in found}
            return reply([[page.translated(translations)] for page in pages])

        texts = [text for page in pages for text in page.texts]
        return self._running_text(texts, rules, written)._replace(texts=len(pages))

    def document(self, body: bytes, query: Mapping[str, str]) -> Plan:
        """The body is the file. It is never written to a disk."""
        if not (name := query.get("name")):
            raise UserError("give the file's name, which tells its format, as in /document?name=guide.md")
        target, suffix = protocol.target_of(query), PurePath(name).suffix.lower()
        languages = languages_of(self._model.translator.into(target))
        if suffix in CATALOGUES:
            file = CorpusFile(name, ReadOptions(encoding=query.get("encoding")), body)
            return self._catalogue(file, body, target, languages[1])._replace(texts=1)
        opened = DocumentFile(body, name, suffix, query.get("encoding"))
        self._refuse_by_length([opened.source])
        document = opened.read(languages)
        rules = self._own_rules | Keywords(target_lang=target)
        return self._running_text(
            document.texts, rules, lambda found: _file_reply(finished(opened, document, found))
        )._replace(texts=1)

    def _catalogue(self, file: CorpusFile, body: bytes, target: str | None, language: str | None) -> Plan:
        """Where the best translation is no valid message, the others of the same search stand in."""
        require_unpacked(body, file.name)
        self._refuse_by_length([body.decode(errors="ignore")])
        filling = Filling(file, language)

        def reply(found: list[Translation]) -> dict[str, Any]:
            filling.accept(map(answer_of, found))
            filled = filling.finish()
            warnings = {"for_a_person": filled.left_empty} if filled.left_empty else {}
            return _file_reply(
                TranslatedFile(filled.content, sum(len(one.sentences) for one in found), warnings)
            )

        rules = Keywords(protect=[PROTECTED, *self._protect], target_lang=target)
        return self._running_text(filling.texts, rules, reply, self._model.n_best)

    def explain(self, body: bytes) -> Plan:
        """The alternatives and attention of the very segments that /translate finds in the text."""
        request, most = protocol.parse_object(body), self._settings.max_texts
        text, rules = request.get("text"), Keywords(attention=True, target_lang=protocol.target_of(request))
        if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
            raise UserError(f"'text' must be a string of at most {MAX_CHARACTERS} characters")
        [prepared] = self._model.translator.prepare([text], **self._model.search | self._own_rules | rules)
        if len(segments := prepared.segments) > most:
            raise UserError(
                f"the text has more than {most} sentences; send fewer, or raise {named('max_texts')}"
            )
        # Each hypothesis is scored again for its attention.
        count = self._model.n_best
        work = (
            self._work(one) + count * scoring_work(len(one.source), 2 * len(one.source)) for one in segments
        )

        def reply(results: list[Searched]) -> dict[str, Any]:
            sentences = zip(prepared.finish(results).sentences, results, strict=True)
            found = (
                Translation(one.source, result.hypotheses, "cut" in one.warnings, one.warnings, [one])
                for one, result in sentences
            )
            return {"sentences": [one.to_json() for one in found]}

        return Plan(
            len(segments),
            self._searches[count],
            segments,
            within_limits(enumerate(work), self._settings),
            reply,
        )

    def _running_text(
        self,
        texts: list[str],
        rules: Keywords,
        reply: Callable[[list[Translation]], dict[str, Any]],
        hypotheses: int = 1,
    ) -> Plan:
        """Its rows are segments, so that a long text is shared out like many short ones."""
        self._check_sizes([(text,) for text in texts])
        self._refuse_by_length(texts)
        prepared = self._model.translator.prepare(texts, **self._model.search | rules)
        placed = [(index, segment) for index, text in enumerate(prepared) for segment in text.segments]
        costs = within_limits(((index, self._work(one)) for index, one in placed), self._settings)

        def joined(results: list[Searched]) -> dict[str, Any]:
            remaining = iter(results)
            return reply([text.finish(list(islice(remaining, len(text.segments)))) for text in prepared])

        return Plan(len(texts), self._searches[hypotheses], [segment for _, segment in placed], costs, joined)

    def _refuse_by_length(self, texts: list[str]) -> None:
        """This bounds the parsing of a document too, as its markup counts like any other signs."""
        refuse_by_length(
            texts, self._model.beam_size, self._model.translator.task.takes_items, self._settings
        )

    def _work(self, segment: Segment) -> int:
        """With that of a second search, where the first may lose a term."""
        searches = [segment, segment.forcing_terms()] if segment.lacks_a_term("") else [segment]
        return sum(self._model.searching_work(len(one.source), terms=one.terms) for one in searches)

    def _check_sizes(self, rows: Sequence[Row]) -> None:
        limit = self._model.limits.max_line_bytes
        for index, row in enumerate(rows):
            if any(is_longer(text, limit) for text in row):
                raise UserError(
                    f"row {index} is past the limit of {limit} bytes; {named('max_line_bytes')} raises it"
                )


def _file_reply(file: TranslatedFile) -> dict[str, Any]:
    return asdict(file) | {"content": base64.b64encode(file.content).decode()}
