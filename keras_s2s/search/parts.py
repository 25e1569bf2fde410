"""What the search loop and its pieces pass to each other."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

# Stands for log 0. It is finite, as TF Serving's JSON cannot carry an infinity.
IMPOSSIBLE = -1e9


class Problem(NamedTuple):
    """A batch to decode. `state` and `memory` may be any nest of tensors with the batch first.

    Args:
        step: Maps the last tokens [B,K], the state and the memory to log-probabilities [B,K,V] and a state.
        state: [B,1,...] at the start. Each hypothesis has its own.
        memory: [B,...], shared by a sentence's hypotheses.
        limits: [B], the most tokens before END.

    Example:
        >>> from keras_s2s import Seq2Seq
        >>> model = Seq2Seq(vocab_size=10, width=8)
        >>> memory, state = model.encode(tf.constant([[4, 5, 6]]))
        >>> problem = Problem(lambda *given: model.step(*given)[:2], state, memory, limits=tf.constant([5]))
        >>> problem.step(tf.constant([[2]]), problem.state, problem.memory)[0].shape
        TensorShape([1, 1, 10])
    """

    step: Callable[[tf.Tensor, Any, Any], tuple[Any, ...]]
    state: Any
    memory: Any
    limits: tf.Tensor

    def carrying(self, extra: tf.Tensor) -> "Problem":
        """The same problem, whose state is paired with `extra` [B,1] for a scorer to read."""

        def step(tokens: tf.Tensor, state: Any, memory: Any) -> tuple[tf.Tensor, Any]:
            log_probs, advanced = self.step(tokens, state[0], memory)
            return log_probs, (advanced, state[1])

        return self._replace(step=step, state=(self.state, extra))


class Live(NamedTuple):
    """The hypotheses that have not ended."""

    sentences: tf.Tensor  # [B], each row's place in the original batch
    tokens: tf.Tensor  # [B,K,1+length], START first
    log_probs: tf.Tensor  # [B,K]; IMPOSSIBLE marks an empty slot
    length: tf.Tensor  # scalar


class Selection(NamedTuple):
    """A strategy's choice at one step."""

    parents: tf.Tensor  # [B,K'], the hypotheses that go on
    tokens: tf.Tensor  # [B,K'], with which token; never END
    log_probs: tf.Tensor  # [B,K'], their sums
    ends: tf.Tensor  # [B,K], true where a hypothesis finishes here
    ended: tf.Tensor  # [B,K], each one's sum with END; IMPOSSIBLE where not even the length limit may end it
    progress: Any = ()  # the strategy's own state [B,K',...]


class Strategy(Protocol):
    @property
    def size(self) -> tf.Tensor | int:
        """How many finished hypotheses to keep."""

    def start(self) -> Any:
        """The strategy's own state [B,1,...]."""

    def select(self, live: Live, log_probs: tf.Tensor, progress: Any) -> Selection:
        """Choose, given the next token's `log_probs` [B,K,V]."""


class Hypotheses(NamedTuple):
    """Finished hypotheses, best first. An empty slot has a score of IMPOSSIBLE.

    Args:
        target_ids: [B,K,T], right-padded, without END.
        scores: [B,K], by which they are ranked.
        log_probs: [B,K], the plain sum, END included.
        truncated: [B,K], true where the length limit ended it.

    Example:
        >>> scores = tf.constant([[-0.5, IMPOSSIBLE]])
        >>> found = Hypotheses(tf.constant([[[4, 5], [0, 0]]]), scores, scores, tf.zeros([1, 2], tf.bool))
        >>> found.target_ids[is_possible(found.scores)].numpy().tolist()
        [[4, 5]]
    """

    target_ids: tf.Tensor
    scores: tf.Tensor
    log_probs: tf.Tensor
    truncated: tf.Tensor


# (live, log_probs [B,K,V]) -> the same, with forbidden tokens IMPOSSIBLE
Rule = Callable[[Live, tf.Tensor], tf.Tensor]
# (log_probs [B,K], length with END, state) -> the scores that rank finished hypotheses
Scorer = Callable[[tf.Tensor, tf.Tensor, Any], tf.Tensor]


def is_possible(log_probs: tf.Tensor) -> tf.Tensor:
    return log_probs > IMPOSSIBLE / 10


def take(values: Any, indices: tf.Tensor) -> Any:
    """From each row of every tensor [B,N,...] in a nest, the entries `indices` [B,M]."""
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, indices, axis=1, batch_dims=1), values)
