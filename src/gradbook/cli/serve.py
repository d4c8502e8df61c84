"""`gradbook serve`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from gradbook.errors import require_extra

LOOPBACK = ("127.0.0.1", "localhost", "::1", "[::1]")


def serve(
    model: Annotated[Path, typer.Option(metavar="DIR", help="A project's models folder.")] = Path("models"),
    host: Annotated[str, typer.Option(help="Any but loopback lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    max_mb: Annotated[float, typer.Option(min=0.001, help="The largest request, in megabytes.")] = 10.0,
) -> None:
    """Answer over HTTP: POST /predict, GET /health and /openapi.json."""
    require_extra("serve", "fastapi", "uvicorn")
    import uvicorn

    import gradbook
    from gradbook.shipping.serving.app import build_app

    predictor = gradbook.load(model)
    # A web page could otherwise reach a loopback server under a name of its own.
    app = build_app(predictor, round(max_mb * 1e6), LOOPBACK if host in LOOPBACK else ("*",))
    _ = predictor.bundle.learner, predictor.model  # so that a damaged model stops it now
    # Notes on inputs would put clients' data in the log.
    logging.getLogger("gradbook").setLevel(logging.ERROR)
    uvicorn.run(app, host=host, port=port, access_log=False)
