"""The routes: /predict, /health and /openapi.json."""

import asyncio
import base64
import io
from collections.abc import Sequence
from typing import Any

import pydantic_core
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from pydantic import BaseModel, Field, ValidationError

from gradbook.data.examples import MEDIA_KINDS
from gradbook.errors import GradbookError
from gradbook.shipping.predictor import Predictor
from gradbook.shipping.serving.batching import Batcher, BusyError
from gradbook.shipping.serving.requests import (
    Row,
    as_examples,
    checked_media,
    damaged_field,
    problem_text,
    request_type,
    rows_of,
)

MOST_PROBLEMS = 20


class Answers(BaseModel):
    model: str = Field(description="The model's version: a hash of its weights, preprocessing and thresholds")
    predictions: list[dict[str, Any]] = Field(description="One for each input, in order, as from `predict`")


def build_app(predictor: Predictor, most_bytes: int, hosts: Sequence[str] = ("*",)) -> FastAPI:
    """`hosts` are the names under which it may be addressed."""
    task, version = predictor.bundle.task, predictor.bundle.version
    task.require("predict")
    inputs = task.preprocessing.inputs
    shape = request_type(inputs)
    file_kind = next((kind for kind in MEDIA_KINDS if list(inputs.values()) == [kind]), None)
    batcher = Batcher(lambda rows: answer_rows(predictor, rows))

    # The pages that show the schema would load their scripts from the internet.
    app = FastAPI(
        title="gradbook", version=version, docs_url=None, redoc_url=None, telemetry={"auto_configure": False}
    )
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=list(hosts))

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok", "model": version, "task": predictor.bundle.summary["task"]}

    @app.post("/predict", response_model=Answers, openapi_extra=_request_body(shape, file_kind))
    async def predict(request: Request) -> Response:
        body, sent = await _body(request, most_bytes), request.headers.get("content-type", "")
        try:
            if file_kind and sent.startswith((file_kind, "application/octet-stream")):
                rows = [dict.fromkeys(inputs, checked_media(body, file_kind))]
            else:
                rows = rows_of(shape.model_validate_json(body), inputs)
        except ValidationError as error:
            raise HTTPException(422, list(map(_problem, error.errors()[:MOST_PROBLEMS]))) from error
        except ValueError as error:
            raise HTTPException(422, [{"field": "body", "problem": str(error)}]) from error
        try:
            answers = {"model": version, "predictions": await batcher(rows)}
        except GradbookError as error:
            field = await asyncio.to_thread(damaged_field, rows, inputs) or "inputs"
            raise HTTPException(422, [{"field": field, "problem": problem_text(error)}]) from error
        except BusyError as error:
            raise HTTPException(503, "Too many requests are waiting.", {"Retry-After": "1"}) from error
        return Response(
            pydantic_core.to_json(answers, inf_nan_mode="null", fallback=_plain),
            media_type="application/json",
        )

    return app


def answer_rows(predictor: Predictor, rows: list[Row]) -> list[dict[str, Any]]:
    task = predictor.bundle.task
    answers = predictor.answer(as_examples(rows, task.preprocessing))
    if task.answers_images:
        return [{"prediction": _png(image)} for image in task.answer_images(answers)]
    columns = {str(name): values.tolist() for name, values in answers.items()}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


async def _body(request: Request, most_bytes: int) -> bytes:
    too_large = HTTPException(
        413, [{"field": "body", "problem": f"It may have {most_bytes:,} bytes at most."}]
    )
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise too_large
    return bytes(body)


def _problem(error: Any) -> dict[str, str]:
    """Such as `inputs[2].age`. The value is left out, as it may be large."""
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    return {"field": field.removeprefix(".") or "body", "problem": error["msg"].removeprefix("Value error, ")}


def _request_body(shape: type[BaseModel], file_kind: str | None) -> dict[str, Any]:
    schema = shape.model_json_schema()
    schema["properties"]["inputs"]["items"] = schema.pop("$defs")["Input"]
    content: dict[str, Any] = {"application/json": {"schema": schema}}
    if file_kind:
        content[f"{file_kind}/*"] = {"schema": {"type": "string", "format": "binary"}}
    return {"requestBody": {"required": True, "content": content}}


def _png(image: Any) -> str:
    written = io.BytesIO()
    image.save(written, "png")
    return base64.b64encode(written.getvalue()).decode()


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, and pandas's missing value."""
    return value.tolist() if hasattr(value, "tolist") else None
