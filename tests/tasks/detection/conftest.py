import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 90, 60
COLOURS = {"blue": (30, 60, 240), "red": (240, 40, 30)}


def scenes(count):
    """Pictures of up to two coloured blocks, each with its boxes as (class, left, top, right, bottom)."""
    rng = np.random.default_rng(0)
    for number in range(count):
        image, boxes = Image.fromarray(rng.integers(90, 130, (HEIGHT, WIDTH, 3), np.uint8)), []
        for half in range(2 if number % 10 else 0):
            label, (width, height) = str(rng.choice(list(COLOURS))), rng.integers(20, 30, 2).tolist()
            left, top = 45 * half + int(rng.integers(45 - width)), int(rng.integers(HEIGHT - height))
            ImageDraw.Draw(image).rectangle((left, top, left + width - 1, top + height - 1), COLOURS[label])
            boxes.append((label, left, top, left + width, top + height))
        yield f"{number:02}", image, boxes


def write_blocks(root, form, count=30):
    """The same scenes as "voc", "coco" or "yolo", each format with its classes in another order."""
    for folder in ("fotos", "cajas"):
        (root / folder).mkdir(parents=True)
    ids = {"red": 0, "blue": 1}
    coco = {"images": [], "annotations": [], "categories": [{"id": 9 * ids[n] + 1, "name": n} for n in ids]}
    for name, image, boxes in scenes(count):
        image.save(root / "fotos" / f"{name}.png")
        coco["images"].append({"id": int(name), "file_name": f"{name}.png", "width": WIDTH, "height": HEIGHT})
        objects, rows = "", ""
        for label, x, y, right, bottom in boxes:
            width, height = right - x, bottom - y
            coco["annotations"].append(
                {"id": len(coco["annotations"]) + 1, "image_id": int(name), "category_id": 9 * ids[label] + 1}
                | {"bbox": [x, y, width, height], "area": width * height, "iscrowd": 0}
            )
            corners = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>"
            objects = f"<object><name>{label}</name><bndbox>{corners}</bndbox></object>{objects}"
            shares = np.array([x + width / 2, y + height / 2, width, height]) / ([WIDTH, HEIGHT] * 2)
            rows += f"{ids[label]} {' '.join(f'{share:.6f}' for share in shares)}\n"
        if form == "voc":
            (root / "cajas" / f"{name}.xml").write_text(f"<annotation>{objects}</annotation>")
        elif form == "yolo" and rows:
            (root / "cajas" / f"{name}.txt").write_text(rows)
    if form == "coco":
        (root / "cajas" / "boxes.json").write_text(json.dumps(coco))
    elif form == "yolo":
        (root / "data.yaml").write_text("names: [red, blue]")
    return root


@pytest.fixture(scope="session")
def blocks(tmp_path_factory):
    return {form: write_blocks(tmp_path_factory.mktemp(form), form) for form in ("voc", "coco", "yolo")}
