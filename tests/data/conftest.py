import pytest
from PIL import Image

from gradbook.data.reading import read_examples
from gradbook.params import Params
from gradbook.params.loading import with_changes


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads a path below the test's folder, after writing `content` to it. `data__x` is the key data.x."""
    monkeypatch.chdir(tmp_path)

    def read(path, content=None, needs_labels=True, **keys):
        if content is not None:
            (tmp_path / path).write_bytes(content.encode() if isinstance(content, str) else content)
        changes = {key.replace("__", "."): value for key, value in keys.items()}
        read.params = with_changes(Params(), {"data.source": "files", "data.path": path, **changes})
        return read_examples(read.params, needs_labels)

    return read


@pytest.fixture
def write(tmp_path):
    def write(*names):
        for shade, name in enumerate(names):
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix.lower() == ".png":
                Image.new("L", (4, 4), shade).save(path, "PNG")
            else:
                path.write_text(f"text {shade}")

    return write
