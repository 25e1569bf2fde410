"""`serve`."""

import os
from typing import Any

import click

from keras_s2s.cli import options


@options.command(show_default=True)
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in, with no authentication.")
@click.option("--port", default=8501, type=click.IntRange(0, 65535), help="0 picks a free one.")
@click.option("--name", default="translator", help="The model's name in /v1/models/NAME.")
@click.option(
    "--cors", multiple=True, default=(), metavar="ORIGIN", help="Let pages from here call it; * for any."
)
@options.beam
@options.protect
@click.option("--n-best", type=int, help="Slots in the n_best signature.  [default: 5, or an export's own]")
@click.option("--batch-wait-ms", default=2.0, help="How long a batch that is not full waits for more texts.")
@click.option("--max-body-bytes", default=4_000_000, help="A larger request gets 413.")
@click.option("--max-texts", default=256, help="A request with more texts gets 400.")
@click.option("--max-work", default=1_500_000, help="A request with more gets 400. A sentence is about 200.")
@click.option("--max-segment-work", default=30_000, help="The same, for one segment with its phrases.")
@click.option("--max-queue", default=1024, help="Past this many unanswered texts, requests get 503.")
@click.option("--max-queue-bytes", default=64_000_000, help="The same, for the bytes of their bodies.")
@click.option("--body-timeout", default=30.0, help="A body that takes more seconds to arrive gets 408.")
@options.count("--idle-timeout", default=75, help="Seconds until a connection with no request is closed.")
@click.option(
    "--shutdown-timeout",
    default=30,
    type=click.IntRange(0),
    help="Seconds that requests in flight get after SIGTERM.",
)
@options.model
def serve(
    load: options.Loader, host: str, port: int, shutdown_timeout: int, idle_timeout: int, **arguments: Any
) -> None:
    """Answer POST /translate, LibreTranslate's and TF Serving's REST API, with a page at / to try it."""
    from keras_s2s import server

    protect = arguments.pop("patterns")
    search = {name: arguments.pop(name) for name in ("beam_size", "n_best", "length_penalty")}
    settings = server.ServerSettings(batch_size=load.keywords["batch_size"], **arguments)
    with server.bind(host, port) as listener:
        app = server.create_app(load(), settings, protect=protect, **search)
        server.serve(app, listener, shutdown_timeout, idle_timeout)
    if app.state.scheduler.is_searching:
        # Python would wait for it, though nobody wants the result, and a search cannot be interrupted.
        os._exit(0)
