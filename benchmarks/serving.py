"""Requests per second of `gradbook serve` against a plain FastAPI route, under 32 concurrent clients.

    python benchmarks/serving.py MODELS INPUT

INPUT is a table of numbers and categories, or a folder of images at the model's own size. Each request holds
one example. The plain route encodes it by hand, and calls `model.predict_on_batch`. The clients share the
machine.
"""

import argparse
import asyncio
import base64
import io
import json
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

CLIENTS, EXAMPLES = 32, 64


def plain_server(models: Path, port: int) -> None:
    """For a classifier, with no more encoding or checking than it must have."""
    import uvicorn
    from fastapi import FastAPI
    from PIL import Image

    import gradbook
    from gradbook.features.numbers import standardized

    predictor, app = gradbook.load(models), FastAPI()
    task, model = predictor.bundle.task, predictor.model
    codecs, (target,) = task.preprocessing.codecs, task.preprocessing.targets
    spellings = codecs["categories"].values if "categories" in codecs else {}
    ids = {name: {value: at for at, value in enumerate(values, 1)} for name, values in spellings.items()}

    def encoded(row: Any) -> Any:
        if "image" in codecs:
            return np.atleast_3d(Image.open(io.BytesIO(base64.b64decode(row))))[None]
        columns = codecs["numbers"].columns
        parts = [
            part for each in columns for part in standardized(each, np.array([row[each["name"]]], float))
        ]
        categories = [[known.get(row[name], 0) for name, known in ids.items()]]
        return {
            "numbers": np.stack(parts, axis=1).astype("float32"),
            "categories": np.array(categories, "int32"),
        }

    @app.post("/predict")
    async def predict(request: dict[str, Any]) -> dict[str, Any]:  # a thread for each request is slower
        logits = model.predict_on_batch(encoded(request["inputs"][0]))
        found = task.predictions({target.name: logits}, predictor.bundle.decisions)
        shares = zip(target.classes, found[f"{target.name}_probabilities"][0].tolist(), strict=True)
        answer = {f"probability_{name}": share for name, share in shares}
        return {"predictions": [{"prediction": target.classes[found[target.name][0]], **answer}]}

    uvicorn.run(app, port=port, access_log=False)


def bodies(models: Path, source: Path) -> list[bytes]:
    import gradbook

    examples = gradbook.load(models).read(source).take(slice(EXAMPLES))
    if examples.media:
        inputs = [
            base64.b64encode(path.read_bytes()).decode()
            for path in examples.items(next(iter(examples.media)))
        ]
    else:
        inputs = json.loads(examples.table.head(EXAMPLES).to_json(orient="records", date_format="iso"))
    return [json.dumps({"inputs": [each]}).encode() for each in inputs]


@contextmanager
def running(command: list[str]) -> Iterator[int]:
    """The server gets its port as a last argument."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen([*command, str(port)], stderr=subprocess.PIPE, text=True)
    try:
        if not any("Uvicorn running" in line for line in server.stderr):
            raise SystemExit(f"{command} did not start.")
        yield port
    finally:
        server.terminate()
        server.communicate()


async def load(port: int, requests: list[bytes], seconds: float) -> tuple[float, dict[int, dict]]:
    """Bare sockets, so that the clients take little of the CPU."""
    answers, count, began = {}, 0, time.perf_counter()

    async def client(at: int) -> None:
        nonlocal count
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = (
            b"POST /predict HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: "
        )
        while time.perf_counter() - began < seconds:
            body = requests[at := (at + CLIENTS) % len(requests)]
            writer.write(head + b"%d\r\n\r\n" % len(body) + body)
            headers = await reader.readuntil(b"\r\n\r\n")
            length = int(headers.partition(b"content-length: ")[2].partition(b"\r")[0])
            answers[at] = json.loads(await reader.readexactly(length))["predictions"][0]
            count += 1
        writer.close()

    await asyncio.gather(*map(client, range(CLIENTS)))
    return count / (time.perf_counter() - began), answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("input", type=Path)
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--plain", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.plain:
        return plain_server(options.models, options.plain)

    requests = bodies(options.models, options.input)
    ours = [sys.executable, "-m", "gradbook", "serve", "--model", str(options.models), "--port"]
    with running(ours) as our_port, running([sys.executable, *sys.argv, "--plain"]) as plain_port:
        rounds = [
            [asyncio.run(load(port, requests, options.seconds)) for port in (our_port, plain_port)]
            for _ in range(4)
        ]
    warm = zip(*rounds[1:], strict=True)
    rates = [statistics.median(rate for rate, _ in side) for side in warm]
    (_, batched), (_, single) = rounds[-1]
    for at in batched.keys() & single.keys():
        for name, value in batched[at].items():
            other = single[at][name]
            same = str(value) == other if isinstance(other, str) else np.isclose(value, other, 1e-4, 1e-5)
            assert same, (batched[at], single[at])
    print(
        f"gradbook {rates[0]:,.0f}/s, plain {rates[1]:,.0f}/s: {rates[0] / rates[1]:.1f} times, answers alike"
    )
    return None


if __name__ == "__main__":
    main()
