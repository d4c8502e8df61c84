import json

import pytest

from gradbook.data.reading import read_examples
from gradbook.features.by_column import ByColumn
from gradbook.params import Params
from gradbook.params.loading import with_changes


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Fits on a whole DataFrame, and gives the preprocessing back as a bundle would: through JSON."""
    monkeypatch.chdir(tmp_path)

    def fit(frame, header=True, **data):
        if "label" not in frame:
            frame = frame.assign(label=["ab"[at % 2] for at in range(len(frame))])
        frame.to_csv("train.csv", index=False, header=header)
        params = with_changes(Params(), {"data": {"source": "files", "path": "train.csv", **data}})
        fit.examples = read_examples(params)
        saved = json.dumps(ByColumn.fit(fit.examples, params).to_json(), allow_nan=False)
        return ByColumn.from_json(json.loads(saved))

    return fit
