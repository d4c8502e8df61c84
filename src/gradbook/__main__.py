"""The `gradbook` command."""

import sys
from pathlib import Path

import gradbook


def main() -> None:
    # `dvc exp run --queue` copies the checkout, but an editable install would still run the live one.
    if sys.argv[1:2] == ["--source"] and len(sys.argv) > 2:
        gradbook.__path__[:] = [str(Path(sys.argv[2]).resolve())]
        del sys.argv[1:3]

    from gradbook.cli.app import run

    run()


if __name__ == "__main__":
    main()
