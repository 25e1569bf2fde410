"""Which language each training pair goes into. Where they differ, each source gets the tag of its own."""

from collections.abc import Iterator, Sequence

from keras_s2s.corpora import Corpus, Pair
from keras_s2s.errors import UserError, named
from keras_s2s.text.directions import Described, directions_of, language_of, tag_for, tagged, untagged
from keras_s2s.text.languages import Languages, base_language, matching, same_language


class Targets:
    """Of the `corpora` to train on, the main one first. A source that has a tag keeps it."""

    def __init__(
        self, corpora: Sequence[Corpus] = (), both_ways: bool = False, parent: Described | None = None
    ) -> None:
        self.both_ways = both_ways
        self._source = next(filter(None, (one.source_lang for one in [*corpora, parent] if one)), None)
        # By their base languages, as fr-CA helps to learn fr.
        forward = {
            base_language(one.target_lang): one.target_lang for one in corpora[::-1] if one.target_lang
        }
        self._usual = next(iter(forward.values())) if len(forward) == 1 else None
        if parent and not forward:
            self._usual = parent.target_lang
        if both_ways and not (
            (self._source and forward and base_language(self._source) not in forward) or len(forward) > 1
        ):
            raise UserError(
                f"{named('both_ways')} needs two different languages; name them with {named('source_lang')} "
                f"and {named('target_lang')}"
            )
        known = parent.conventions.language_tags if parent and parent.conventions else None
        self._tags: dict[str | None, str] = {language_of(tag): tag for tag in known or ()}
        for one in directions_of(parent) if parent and known else ():
            self._tags[one.target_lang] = one.conventions.tag if one.conventions else ""
        self.are_tagged = both_ways or len(forward) > 1 or bool(known)
        self.languages: dict[str, Languages] = {}  # of each tag that was given out
        for corpus in corpora if self.are_tagged else ():
            for source, target in self._ways(corpus):
                if target and (tag := self._tag(target)) is None:
                    tag = self._tags[base_language(target)] = tag_for(base_language(target))
                if target and tag is not None:
                    earlier, target = self.languages.get(tag, (source, target))
                    self.languages[tag] = earlier if same_language(earlier, source) else None, target

    def _ways(self, corpus: Corpus) -> list[Languages]:
        forward = corpus.source_lang or self._source, corpus.target_lang or self._usual
        return [forward, forward[::-1]] if self.both_ways else [forward]

    def _tag(self, language: str | None) -> str | None:
        offered = list(self._tags)
        found = (
            (matching(language, offered) or matching(base_language(language), offered)) if language else []
        )
        return self._tags[offered[found[0]]] if found else self._tags.get(language)

    def tags_of(self, corpus: Corpus) -> set[str | None]:
        return {self._tag(target) for _, target in self._ways(corpus)}

    def __call__(self, corpus: Corpus, pairs: Iterator[Pair]) -> Iterator[Pair]:
        """Those `pairs` of a corpus with their tags, each followed by its reverse if that is wanted."""
        if not self.are_tagged:
            yield from pairs
            return
        ways = self._ways(corpus)
        tags = [self._tag(target) for _, target in ways]
        for source, target in pairs:
            own, text = untagged(source)
            for tag, (_, language), pair in zip(
                [own or tags[0], *tags[1:]], ways, [(text, target), (target, text)], strict=False
            ):
                if tag is None:
                    cause = f"is into {language}" if language else "does not name its target language"
                    raise UserError(
                        f"{corpus.name} {cause}, and the model's are {', '.join(filter(None, self._tags))}; "
                        "give a table a header of languages, or two files names such as a.en and a.fr"
                    )
                yield Pair(tagged(tag, pair[0]), pair[1])
