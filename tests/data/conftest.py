import pytest

from gradbook.data.reading import read_examples
from gradbook.params import Params
from gradbook.params.loading import with_changes


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads a path below the test's folder, after writing `content` to it. `data__x` is the key data.x."""
    monkeypatch.chdir(tmp_path)

    def read(path, content=None, **keys):
        if content is not None:
            (tmp_path / path).write_bytes(content.encode() if isinstance(content, str) else content)
        changes = {key.replace("__", "."): value for key, value in keys.items()}
        read.params = with_changes(Params(), {"data.source": "files", "data.path": path, **changes})
        return read_examples(read.params)

    return read
