import asyncio
import base64
import io
import json
import re
import subprocess
import threading

import httpx
import numpy as np
import pytest
from PIL import Image

import gradbook
from gradbook.errors import GradbookError
from gradbook.shipping.serving import batching
from gradbook.shipping.serving.app import build_app
from gradbook.shipping.serving.requests import checked_media


def ask(project, *requests, **options):
    """Each request is (method, path, httpx's options). All are sent at once."""
    app = build_app(gradbook.load(project.path / "models"), **{"most_bytes": 100_000} | options)

    async def send():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://localhost"
        ) as client:
            return await asyncio.gather(
                *(client.request(method, path, **more) for method, path, more in requests)
            )

    return asyncio.run(send())


def post(*inputs):
    return "POST", "/predict", {"json": {"inputs": list(inputs)}}


def records(table):
    return json.loads(table.to_json(orient="records", date_format="iso"))


def file_of(picture, kind="png"):
    Image.fromarray(picture).save(written := io.BytesIO(), kind)
    return written.getvalue()


def test_concurrent_clients_each_get_the_very_answers_of_predict(shop, orders):
    new, model = orders(40, seed=1), gradbook.load(shop.path / "models")
    *responses, health, schema = ask(
        shop, *map(post, records(new)), ("GET", "/health", {}), ("GET", "/openapi.json", {})
    )
    assert [each.json()["predictions"][0] for each in responses] == model.predict(new).to_dict("records")
    assert {each.json()["model"] for each in (*responses, health)} == {model.bundle.version}
    body = schema.json()["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]
    assert body["schema"]["properties"]["inputs"]["items"]["required"] == list(new.columns[:5])


def test_bad_input_gets_a_4xx_that_names_the_field(shop, orders):
    (row,) = records(orders(1))
    cases = {
        "inputs[1].price": post(row, row | {"price": "cheap"}),
        "inputs[0].placed": post(row | {"placed": 20240131}),
        "inputs[0].region": post({name: row[name] for name in row if name != "region"}),
        "inputs[0].member": post(row | {"member": [1]}),
        "inputs": post(),
        "body": ("POST", "/predict", {"content": b"{"}),
    }
    responses = ask(shop, *cases.values())
    assert [(each.status_code, each.json()["detail"][0]["field"]) for each in responses] == [
        (422, name) for name in cases
    ]


def test_size_is_limited_whether_or_not_it_is_declared_and_so_are_host_names(shop):
    async def endless():
        while True:
            yield b" " * 1000

    large, streamed, foreign = ask(
        shop,
        ("POST", "/predict", {"content": b" " * 100_001}),
        ("POST", "/predict", {"content": endless()}),
        ("GET", "/health", {"headers": {"host": "elsewhere.example"}}),
        hosts=["localhost"],
    )
    assert (large.status_code, streamed.status_code, foreign.status_code) == (413, 413, 400)


def test_images_come_as_base64_or_as_the_body_and_a_broken_one_fails_alone(bars, shapes, tmp_path):
    picture = shapes(1, seed=1)[0][0]
    content = file_of(picture)
    (tmp_path / "real.png").write_bytes(content)
    text, cut, postscript = (
        base64.b64encode(each).decode() for each in (content, content[:200], file_of(picture, "eps"))
    )
    responses = ask(
        bars,
        post(text),
        post({"image": text}),
        ("POST", "/predict", {"content": content, "headers": {"content-type": "image/png"}}),
        *map(post, [cut, postscript, str(tmp_path / "real.png"), None]),
    )
    expected = gradbook.load(bars.path / "models").predict(picture).to_dict("records")
    assert [each.json()["predictions"] for each in responses[:3]] == [expected] * 3
    assert [(each.status_code, each.json()["detail"][0]["field"]) for each in responses[3:]] == [
        (422, "inputs[0].image")
    ] * 4


def test_a_text_that_names_a_file_stays_a_text(reviews, tmp_path):
    project, path = reviews("ngrams"), tmp_path / "secret.txt"
    before = ask(project, post(str(path)))[0].json()
    path.write_text("fine fine fine")
    assert ask(project, post(str(path)))[0].json() == before
    assert (
        gradbook.load(project.path / "models").predict(str(path)).to_dict("records") != before["predictions"]
    )


def test_requests_that_arrive_meanwhile_share_a_batch_and_too_many_are_turned_away(monkeypatch):
    monkeypatch.setattr(batching, "MOST_WAITING", 4)
    batches, started, release = [], threading.Event(), threading.Event()

    def answer(rows):
        started.set()
        release.wait()
        batches.append(rows)
        if "bad" in rows:
            raise GradbookError("bad")
        return [row.upper() for row in rows]

    async def send():
        batcher = batching.Batcher(answer)
        first = asyncio.create_task(batcher(["a"]))
        await asyncio.to_thread(started.wait)
        rest = [asyncio.create_task(batcher(rows)) for rows in (["b", "c"], ["d"], ["bad"], ["e"], ["f"])]
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(first, *rest, return_exceptions=True)

    answers = [each if isinstance(each, list) else type(each) for each in asyncio.run(send())]
    assert answers == [["A"], ["B", "C"], ["D"], GradbookError, ["E"], batching.BusyError]
    assert batches[:2] == [["a"], ["b", "c", "d", "bad", "e"]]


def test_clients_that_came_together_are_awaited_together():
    batches = []

    async def client(batcher, turns):
        await batcher(["first"])
        for _ in range(turns):  # as each reads its answer and writes again
            await asyncio.sleep(0)
        await batcher(["second"])

    async def send():
        batcher = batching.Batcher(lambda rows: batches.append(rows) or rows)
        await batcher(["alone"])
        await asyncio.gather(*(client(batcher, turns) for turns in range(6)))

    asyncio.run(send())
    assert batches == [["alone"], ["first"] * 6, ["second"] * 6]


def test_an_image_past_the_limit_is_refused_from_its_header():
    Image.new("1", (8000, 8000)).save(written := io.BytesIO(), "png")
    with pytest.raises(ValueError, match="50,000,000 pixels at most"):
        checked_media(written.getvalue()[:100], "image")


@pytest.mark.slow
def test_the_command_listens_on_loopback(shop, orders):
    server = subprocess.Popen(
        ["gradbook", "serve", "--port", "0"], cwd=shop.path, stderr=subprocess.PIPE, text=True
    )
    try:
        address = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
        assert address.startswith("http://127.0.0.1:")
        response = httpx.post(
            f"{address}/predict", json={"inputs": records(orders(2))}, timeout=60, trust_env=False
        )
        assert np.shape(response.json()["predictions"]) == (2,)
    finally:
        server.terminate()
        server.communicate()
