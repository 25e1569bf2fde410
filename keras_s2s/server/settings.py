"""What a server calls its model, and how much it takes on."""

import re
from dataclasses import dataclass, fields

from keras_s2s.errors import UserError, named, require_range


@dataclass(frozen=True)
class ServerSettings:
    """The model's name and the server's limits. Each is also a flag of `keras-s2s serve`.

    Args:
        name: The NAME in `/v1/models/NAME`.
        batch_size: The most segments in one batch.
        batch_wait_ms: How long a batch that is not full waits for more.
        max_body_bytes: The largest body of one request.
        max_texts: The most texts in one request.
        max_queue: The most texts in all unanswered requests.
        max_queue_bytes: The most bytes in the bodies of all unanswered requests.
        body_timeout: The seconds that a body may take to arrive.
        max_work: The most work in one request. A sentence of 15 tokens is about 200 units at a beam of 5.
        max_segment_work: The most work in one segment, whose search cannot be interrupted.

    Example:
        >>> ServerSettings(name="en-fr", max_texts=64).max_queue
        1024
    """

    name: str = "translator"
    batch_size: int = 32
    batch_wait_ms: float = 2.0
    max_body_bytes: int = 4_000_000
    max_texts: int = 256
    max_queue: int = 1024
    max_queue_bytes: int = 64_000_000
    body_timeout: float = 30.0
    max_work: int = 1_500_000
    max_segment_work: int = 30_000

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise UserError(f"{named('name')} must be letters, digits, '_', '.' or '-', not {self.name!r}")
        for field in fields(self):
            if field.type is int:
                require_range(field.name, getattr(self, field.name), 1)
        require_range("batch_wait_ms", self.batch_wait_ms, 0, 10_000)
        require_range("body_timeout", self.body_timeout, 0.01)
