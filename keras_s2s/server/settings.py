"""What a server calls its model, and how much it takes on."""

import re
from dataclasses import dataclass

from keras_s2s.errors import UserError, named, require_range


@dataclass(frozen=True)
class ServerSettings:
    name: str = "translator"
    batch_size: int = 32
    batch_wait_ms: float = 2.0
    max_body_bytes: int = 4_000_000
    max_texts: int = 256  # in one request
    max_queue: int = 1024  # texts of all unanswered requests
    max_queue_bytes: int = 64_000_000  # bodies of all unanswered requests
    body_timeout: float = 30.0  # seconds

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise UserError(f"{named('name')} must be letters, digits, '_', '.' or '-', not {self.name!r}")
        for name in ("batch_size", "max_body_bytes", "max_texts", "max_queue", "max_queue_bytes"):
            require_range(name, getattr(self, name), 1)
        require_range("batch_wait_ms", self.batch_wait_ms, 0, 10_000)
        require_range("body_timeout", self.body_timeout, 0.01)
