"""The page at `/`."""

import base64
import hashlib
import html
import re
from importlib import resources

from starlette.responses import HTMLResponse

from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.documents.formats import CATALOGUES, FORMATS
from keras_s2s.text.directions import target_langs

# Attention maps grow with the square of a text's length.
MAX_CHARACTERS = 2000
# What the page sends to /translate, and how long it waits. The one is answered well within the other.
_PAGE_CHARACTERS, _PAGE_SECONDS = 10_000, 60


def render_page(name: str, info: ModelInfo) -> HTMLResponse:
    """The page, with its script and style inside it.

    Args:
        name: The model's name, for the heading.
        info: Gives the languages.
    """
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    targets = target_langs(info)
    fields = {
        "name": name,
        "source_lang": info.source_lang or "",
        "target_lang": info.target_lang or "",
        "direction": f"{info.source_lang or 'source'} → {', '.join(targets) or 'target'}",
        "targets": " ".join(targets),
        "suffixes": ",".join([*FORMATS, *CATALOGUES]),
        "max_characters": str(_PAGE_CHARACTERS),
        "max_explained": str(MAX_CHARACTERS),
        "max_seconds": str(_PAGE_SECONDS),
    }
    page = re.sub(r"\{\{(\w+)\}\}", lambda match: html.escape(fields[match[1]]), template)
    # The browser then runs this one script, and loads nothing from anywhere.
    policy = (
        f"default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        f"script-src {_hash_of('script', page)}; style-src {_hash_of('style', page)}"
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


def _hash_of(tag: str, page: str) -> str:
    content = page.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
