"""The table of commands, and how errors reach the user."""

import errno
import importlib
import logging
import os
import sys

import typer

from gradbook.errors import GradbookError
from gradbook.training.startup import own_process

# "module:function" below gradbook.cli. Each module imports its heavy libraries inside the function.
COMMANDS = [
    "init:init",
    "stages:prepare",
    "stages:baseline",
    "stages:train",
    "stages:evaluate",
    "stages:report",
    "stages:study",
    "check:check",
    "compare:compare",
    "search:search",
    "predict:predict",
    "sample:sample",
    "enroll:enroll",
    "identify:identify",
    "words:neighbours",
    "words:analogy",
    "export:export",
    "serve:serve",
    "drift:drift",
    "explain:explain",
    "attack:attack",
    "agreement:agreement",
    "link:link",
]


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="From a folder of data and a params.yaml to a Keras model, with the reasons to trust it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in COMMANDS:
        module, _, function = command.partition(":")
        app.command()(getattr(importlib.import_module(f"gradbook.cli.{module}"), function))
    return app


def run() -> None:
    own_process()
    os.environ.update(NO_GCE_CHECK="true", DVC_NO_ANALYTICS="1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    progress = logging.getLogger("gradbook")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    progress.propagate = False
    try:
        build_app()(prog_name="gradbook")
    except GradbookError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            sys.exit(
                f"Error: the disk is full: {os.strerror(error.errno)}{place}. Free some space and rerun."
            )
        if error.filename is None:
            raise
        sys.exit(f"Error: {error.strerror}{place}.")
