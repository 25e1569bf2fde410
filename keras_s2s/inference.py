"""Joins the model to the search, in the tf.functions that Keras runs and both exports are made from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_s2s.artifacts.lexicon import shortlist_tables, with_shortcuts
from keras_s2s.artifacts.trained import Trained
from keras_s2s.model import Ensemble, Seq2Seq
from keras_s2s.model.encoder import Runner, run_layer
from keras_s2s.model.searchable import Stepwise
from keras_s2s.search import Best, Hypotheses, Problem, RequireTerms, Sample, search
from keras_s2s.search.greedy import search_greedily
from keras_s2s.search.parts import IMPOSSIBLE, Scorer, Strategy
from keras_s2s.search.penalties import length_normalised, with_coverage, with_length_cap
from keras_s2s.search.pruning import search_few_within_margin, search_within_margin
from keras_s2s.search.rules import block_repeats, force_prefix
from keras_s2s.search.shortlist import OFF_LIST, shortlist
from keras_s2s.search.stand_ins import keeping_stand_ins
from keras_s2s.search.stopping import StoppingRule, best_looks_settled
from keras_s2s.search.terms import without_repeats
from keras_s2s.tokenizer.terms import joining_ids
from keras_s2s.tokens import END, PAD, START

IDS = tf.TensorSpec([None, None], tf.int32)
TERMS = tf.TensorSpec([None, None, None], tf.int32)
WHOLE = tf.TensorSpec([], tf.int32)
REAL = tf.TensorSpec([], tf.float32)
STEERING = {
    "source_ids": IDS,
    "beam_size": WHOLE,
    "length_penalty": REAL,
    "prefix_ids": IDS,
    "term_ids": TERMS,
    "coverage_penalty": REAL,
    "uniform": tf.TensorSpec([None, None, None], tf.float32),
    "temperature": REAL,
    "top_k": WHOLE,
    "top_p": REAL,
    "max_output_tokens": WHOLE,
    "beam_margin": REAL,
}
# Output may be this many tokens longer than the length ratio alone allows.
LENGTH_SLACK = 10
# From this many sentences on, picking out the hypotheses within a margin saves more than it costs.
_MANY_SENTENCES = 3


class Scored(NamedTuple):
    log_probs: tf.Tensor  # [B,T+1], of each target token and then END; 0 at padding
    predictions: tf.Tensor  # [B,T+1], the likeliest token at each position
    attention: tf.Tensor  # [B,T+1,S]


class Controls(NamedTuple):
    """What steers one search. Each part that is None adds nothing to the graph."""

    prefix_ids: tf.Tensor | None = None  # [B,P]
    term_ids: tf.Tensor | None = None  # [B,C,L]
    coverage_penalty: tf.Tensor | None = None
    no_repeat_ngram: int | None = None
    sample: Sample | None = None
    max_output_tokens: tf.Tensor | None = None
    beam_margin: tf.Tensor | float | None = None


class Inference:
    """All ids are int32 and right-padded with 0. Each function is traced once, for every shape."""

    def __init__(
        self,
        model: Seq2Seq | Ensemble | Stepwise,
        banned_ids: Sequence[int],
        length_ratio: int = 3,
        max_tokens: int = 256,
        joining_ids: Sequence[int] = (),
        runner: Runner = run_layer,
        stop: StoppingRule = best_looks_settled,
        max_output_tokens: int | None = None,
        beam_margin: float | None = None,
        greedy_loop: bool = False,
        stand_ins: Sequence[Sequence[int]] = (),
    ) -> None:
        """With `greedy_loop`, a graph that takes any beam size has a second, faster loop for a size of 1.

        `stand_ins` are the ids of the slots, the openers and the closers, which every search then keeps.
        """
        self.model, self.length_ratio, self.max_tokens = model, length_ratio, max_tokens
        self._runner, self._stop, self._max_output_tokens = runner, stop, max_output_tokens
        self._beam_margin, self._greedy_loop = beam_margin, greedy_loop
        self._stand_ins = stand_ins
        # NumPy, because tf2onnx would turn captured tensors into graph inputs.
        ids = np.arange(model.vocab_size)
        self._bans = np.where(np.isin(ids, banned_ids), IMPOSSIBLE, 0).astype(np.float32)
        self._joins = np.isin(ids, joining_ids).astype(np.int32)
        self.search = tf.function(self.plain_search, input_signature=[IDS, WHOLE, REAL], autograph=False)
        self.score = tf.function(self.teacher_forced, input_signature=[IDS, IDS], autograph=False)

    @classmethod
    def from_run(cls, run: Trained, **pieces: Any) -> "Inference":
        tokenizer = run.load_tokenizer()
        limits = run.length_ratio, run.max_tokens
        stand_ins = [*map(tokenizer.ids, tokenizer.stand_ins)] if tokenizer.has_marks else []
        return cls(
            run.load_model(),
            tokenizer.banned_ids,
            *limits,
            joining_ids(tokenizer),
            stand_ins=stand_ins,
            **pieces,
        )

    def compile_steered_search(self, names: frozenset[str], no_repeat_ngram: int = 0) -> Any:
        """A concrete function of a dictionary that has those entries of `STEERING`."""

        def steered(given: dict[str, tf.Tensor]) -> Hypotheses:
            sample = Sample(*(given[name] for name in Sample._fields)) if "uniform" in given else None
            optional = {name: given[name] for name in Controls._fields if name in given}
            controls = Controls(**optional, no_repeat_ngram=no_repeat_ngram, sample=sample)
            return self.steered_search(
                given["source_ids"], given["beam_size"], given["length_penalty"], controls
            )

        signature = {name: STEERING[name] for name in names}
        return tf.function(steered, autograph=False).get_concrete_function(signature)

    def plain_search(
        self, source_ids: tf.Tensor, beam_size: Any = 5, length_penalty: Any = 1.0
    ) -> Hypotheses:
        controls = Controls(beam_margin=self._beam_margin)
        return self.steered_search(source_ids, beam_size, length_penalty, controls)

    def steered_search(
        self, source_ids: tf.Tensor, beam_size: Any, length_penalty: Any, controls: Controls
    ) -> Hypotheses:
        source_ids = _widened(source_ids)
        nothing = tf.zeros_like(source_ids[:, :1])
        limits = self._limits(source_ids, controls.max_output_tokens)
        # An empty source has an empty translation, whatever else is asked.
        wanted = tf.minimum(limits, 1)[:, None]
        prefixes = terms = nothing
        strategy: Strategy = Best(beam_size) if controls.sample is None else controls.sample
        rules = []
        if controls.prefix_ids is not None:
            prefixes = controls.prefix_ids * wanted
            limits += _lengths(prefixes)
            rules.append(force_prefix(prefixes))
        if controls.term_ids is not None:
            term_ids = without_repeats(controls.term_ids) * wanted[:, :, None]
            terms = tf.reshape(term_ids, [tf.shape(term_ids)[0], tf.reduce_prod(tf.shape(term_ids)[1:])])
            limits += _lengths(terms)
            strategy = RequireTerms(beam_size, term_ids, tf.constant(self._joins), limits)
        if controls.no_repeat_ngram:
            rules.append(block_repeats(controls.no_repeat_ngram, prefixes, terms))
        scorer = length_normalised(length_penalty)
        memory, state = self.model.encode(source_ids, self._runner)
        head: Any = self.model.projection().plus(self._bans)

        def step(tokens: tf.Tensor, state: Any, memory: Any) -> tuple[tf.Tensor, Any, tf.Tensor]:
            return self.model.step(tokens, state, memory, head)

        plain = Problem(lambda *arguments: step(*arguments)[:2], state, memory, limits)
        attending = self._keeping_stand_ins(plain._replace(step=step), source_ids)

        def step_with_coverage(tokens: tf.Tensor, state: Any, memory: Any) -> tuple[tf.Tensor, Any]:
            log_probs, advanced, attention = attending.step(tokens, state[0], memory)
            return log_probs, (advanced, state[1] + tf.cast(attention, tf.float32))

        if controls.coverage_penalty is None:
            problem = attending._replace(step=lambda *arguments: attending.step(*arguments)[:2])
        else:
            covered = tf.cast(tf.equal(source_ids, PAD), tf.float32)[:, None]
            problem = attending._replace(step=step_with_coverage, state=(attending.state, covered))
            scorer = with_coverage(scorer, controls.coverage_penalty)
        if controls.term_ids is not None:
            caps = tf.where(_lengths(terms) > 0, _lengths(source_ids), limits) + 1
            problem, scorer = problem.carrying(tf.cast(caps, tf.float32)[:, None]), with_length_cap(scorer)
        if isinstance(strategy, Best) and not rules:
            bare = (plain, self.model.vocab_size) if controls.coverage_penalty is None else None
            return self._best(problem, beam_size, controls.beam_margin, scorer, bare)
        return search(problem, strategy, scorer, rules, self._stop)

    def shortlisted_search(
        self,
        source_ids: tf.Tensor,
        beam_size: Any,
        length_penalty: Any,
        lexicon: tf.Tensor,
        always: tf.Tensor,
    ) -> Hypotheses:
        """The plain search, with each sentence's output drawn from its own shortlist; see `shortlist_of`."""
        source_ids = _widened(source_ids)
        ids, allowed = shortlist(source_ids, lexicon, always, self.model.vocab_size)  # [U], [B,U]
        head: Any = self.model.projection().plus(self._bans).only(ids)
        offsets = OFF_LIST - OFF_LIST * tf.cast(allowed, tf.float32)
        head = head.plus(offsets[:, None])  # Its bias is now [B,1,U].
        memory, state = self.model.encode(source_ids, self._runner)

        def step(tokens: tf.Tensor, state: Any, memories: Any) -> tuple[tf.Tensor, Any]:
            memory, bias = memories
            return self.model.step(tf.gather(ids, tokens), state, memory, head._replace(bias=bias))[:2]

        plain = Problem(step, state, (memory, head.bias), self._limits(source_ids))
        problem = self._keeping_stand_ins(plain, source_ids, always)
        scorer = length_normalised(length_penalty)
        found = self._best(problem, beam_size, self._beam_margin, scorer, (plain, tf.size(ids)))
        return found._replace(target_ids=tf.gather(ids, found.target_ids))

    def _keeping_stand_ins(
        self, problem: Problem, source_ids: tf.Tensor, vocabulary: tf.Tensor | None = None
    ) -> Problem:
        if not self._stand_ins:
            return problem
        slots, opening, closing = self._stand_ins
        return keeping_stand_ins(problem, source_ids, slots, opening, closing, vocabulary)

    def _best(
        self, problem: Problem, beam_size: Any, margin: Any, scorer: Scorer, bare: tuple[Problem, Any] | None
    ) -> Hypotheses:
        """`bare` is the problem without stand-ins, and its vocabulary size; None if `scorer` has a state."""

        def with_a_beam() -> Hypotheses:
            if margin is None:
                return search(problem, Best(beam_size), scorer, stop=self._stop)
            if bare is None:
                return search_within_margin(problem, beam_size, margin, scorer)
            plain, vocab_size = bare
            stand_ins = tf.reduce_sum(problem.limits - plain.limits)
            return tf.cond(
                (tf.size(plain.limits) < _MANY_SENTENCES) & (stand_ins < 1) & (vocab_size >= beam_size),
                lambda: search_few_within_margin(plain, beam_size, margin, scorer, vocab_size),
                lambda: search_within_margin(problem, beam_size, margin, scorer),
            )

        if bare is None or self._stop is not best_looks_settled:
            return with_a_beam()
        if not tf.is_tensor(beam_size):
            return search_greedily(problem, scorer) if beam_size == 1 else with_a_beam()
        # With a margin, the beam's loop may go on past the first END, and so is not greedy.
        if margin is None and not self._greedy_loop:
            return with_a_beam()
        return tf.cond(tf.equal(beam_size, 1), lambda: search_greedily(problem, scorer), with_a_beam)

    def teacher_forced(self, source_ids: tf.Tensor, target_ids: tf.Tensor) -> Scored:
        inputs = tf.pad(target_ids, [[0, 0], [1, 0]], constant_values=START)
        features, attention = self.model.force(_widened(source_ids), inputs, self._runner)
        logits = self.model.projection().plus(self._bans)(features)
        is_end = tf.equal(tf.range(tf.shape(inputs)[1]), _lengths(target_ids)[:, None])
        gold = tf.where(is_end, END, tf.pad(target_ids, [[0, 0], [0, 1]]))
        rows = tf.reshape(tf.nn.log_softmax(logits), [-1, self.model.vocab_size])
        log_probs = tf.reshape(
            tf.gather(rows, tf.reshape(gold, [-1, 1]), axis=1, batch_dims=1), tf.shape(gold)
        )
        return Scored(
            tf.where(gold > PAD, log_probs, 0.0),
            tf.argmax(logits, 2, output_type=tf.int32),
            tf.cast(attention[:, :, : tf.shape(source_ids)[1]], tf.float32),
        )

    def _limits(self, source_ids: tf.Tensor, asked: tf.Tensor | None = None) -> tf.Tensor:
        lengths, limit = _lengths(source_ids), self._max_output_tokens if asked is None else asked
        if limit is None:
            limit = tf.minimum(self.length_ratio * lengths + LENGTH_SLACK, self.max_tokens)
        return limit * tf.minimum(lengths, 1)


def shortlist_of(run: Trained, model: Seq2Seq | Ensemble | Stepwise) -> dict[str, np.ndarray]:
    """The tables that `shortlisted_search` takes."""
    lexicon, tags = run.load_lexicon(), run.conventions and run.conventions.language_tags
    assert lexicon is not None
    first = model.members[0] if isinstance(model, Ensemble) else model
    if isinstance(first, Seq2Seq) and first.copier is not None and first.copier.to_target is not None:
        [values] = first.copier.values(first.embedding(np.arange(first.vocab_size)[None])).numpy()
        lexicon = with_shortcuts(lexicon, values, first.embedding.table.numpy())
    tokenizer = run.load_tokenizer()
    stand_ins = tokenizer.ids(tokenizer.stand_ins.all)
    return shortlist_tables(lexicon, joining_ids(tokenizer), len(tags or [""]), stand_ins)


def _lengths(ids: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(ids > PAD, tf.int32), 1)


def _widened(source_ids: tf.Tensor) -> tf.Tensor:
    """At least one column, since runtimes differ on axes of size 0."""
    return tf.pad(source_ids, [[0, 0], [0, tf.maximum(1 - tf.shape(source_ids)[1], 0)]])
