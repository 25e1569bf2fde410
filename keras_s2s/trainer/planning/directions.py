"""Survey each direction of a corpus by itself, as each language has its own habits."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.corpora import Pair
from keras_s2s.errors import UserError, named
from keras_s2s.text.conventions import Conventions, Direction, completed
from keras_s2s.text.directions import by_tag, directions_of, language_of
from keras_s2s.text.languages import Languages, disagree, language_of_code
from keras_s2s.text.sides import SENTENCES
from keras_s2s.trainer.data.training_data import TrainingData
from keras_s2s.trainer.planning.survey import kind_of, survey

logger = logging.getLogger(__name__)

# With fewer of the pairs, tags are only text that looks like one, and sources without them are slips.
_LEAST_SHARE = 0.1


def grouped(data: TrainingData, pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """The pairs of each direction by its tag, without that."""
    groups = by_tag(pairs)
    bare = len(groups.get("", ()))
    if not data.targets.are_tagged and len(pairs) - bare <= _LEAST_SHARE * len(pairs):
        return {"": list(pairs)}
    return {
        tag: [*map(Pair._make, group)]
        for tag, group in sorted(groups.items())
        if tag or bare > _LEAST_SHARE * len(pairs) or "" in data.targets.languages
    }


def languages_of(tag: str, data: TrainingData) -> Languages:
    return data.targets.languages.get(tag, (data.source_lang, language_of(tag) or data.target_lang))


def surveyed(
    data: TrainingData, groups: dict[str, list[Pair]], parent: RunFolder | None, rehearses: bool
) -> Direction:
    """The languages and conventions of the whole run."""
    pieces = parent.load_tokenizer().all_pieces if parent else []
    inherited = directions_of(parent) if parent else []
    kind = kind_of(max(groups.values(), key=len))
    if data.targets.both_ways and kind.source != kind.target:
        raise UserError(
            f"{named('both_ways')} needs two sides of one kind, not {kind.source} and {kind.target}"
        )
    found: dict[str, Direction] = {}
    for tag, pairs in groups.items():
        languages = languages_of(tag, data)
        if inherited:
            own = _nearest(inherited, tag, languages)
            conventions = _inherited(pairs, own, languages, pieces)
            if own.conventions is None or own.conventions.tag == tag:
                languages = languages[0] or own.source_lang, languages[1] or own.target_lang
        else:
            conventions = survey(pairs, kind=kind)
        found[tag] = Direction(*languages, replace(conventions, tag=tag, language_tags=()))
    others = {tag: one for one in inherited if one.conventions and (tag := one.conventions.tag) not in found}
    if rehearses:
        found |= others
    elif lost := [one.target_lang for one in others.values() if len(inherited) > 1 and one.target_lang]:
        logger.info("no pairs are into %s, so the new model does not offer that", ", ".join(lost))
    old_tags = parent.conventions.language_tags if parent and parent.conventions else ()
    tags = tuple(sorted({*(old_tags or ()), *found} - {""}))
    first, *rest = found.values()
    known = first.conventions or kind
    if not rest:
        return replace(first, conventions=replace(known, language_tags=tags if known.tag else ()))
    logger.info("one model translates into %s", ", ".join(one.target_lang or "?" for one in found.values()))
    # Tags may also name styles of one language.
    names_languages = any(language_of_code(language_of(tag)) for tag in found)
    return Direction(
        first.source_lang if all(one.source_lang == first.source_lang for one in rest) else None,
        None if names_languages else data.target_lang,
        replace(known.kind, language_tags=tags, directions=tuple(found.values())),
    )


def _nearest(directions: list[Direction], tag: str, languages: Languages) -> Direction:
    def likeness(one: Direction) -> tuple[bool, bool]:
        return bool(one.conventions and one.conventions.tag == tag), not disagree(
            languages, (one.source_lang, None)
        )

    return max(directions, key=likeness)


def _inherited(pairs: list[Pair], parent: Direction, languages: Languages, pieces: list[str]) -> Conventions:
    """What the parent knows of a language holds only for that language."""
    known = completed(parent.conventions, pieces)
    if not parent.conventions:  # A list of words does not make a translator word-level.
        own = survey(pairs)
        alphabet = "".join(sorted({*own.alphabet, *known.alphabet}))
        return replace(own, source=SENTENCES, target=SENTENCES, copies=False, alphabet=alphabet)
    if disagree(languages, (parent.source_lang, None)):
        return survey(pairs, kind=known.kind)
    if disagree(languages, (None, parent.target_lang)):
        known = replace(known, doubled=(), acronyms=(), loose=(), quotes=(), decimals=(known.decimals[0], ""))
    return survey(pairs, known)
