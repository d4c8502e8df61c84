import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradbook.errors import GradbookError
from gradbook.params import Params, load_params
from gradbook.params.loading import with_changes
from gradbook.params.user_code import UserCode
from gradbook.params.writing import params_text


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "params.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_params(tmp_path / "params.yaml")

    return load


def test_yaml_is_read_as_dvc_reads_it(load):
    params = load("train: {learning_rate: 1e-3}\ndata: {source: files, path: x.csv, target: no}")
    assert params.train.learning_rate == 0.001
    assert params.data.target == "no"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load("seed: 3  # é\r\ntrain:\r\n  epochs: 2\r\n".encode(encoding)) == load(
        "{seed: 3, train: {epochs: 2}}"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {learning_rat: 0.1}", 'unknown key "train.learning_rat". Did you mean "learning_rate"?'),
        ("train: {dropout: 0.1}", 'Did you mean "model.dropout"?'),
        ("trian: {}", 'Did you mean "train"?'),
        ("model: {dropout: 1.5}", "model.dropout is 1.5, but it should be less than 1."),
        ("train: {epochs: true}", "train.epochs is true, but it should be a valid integer."),
        ("train: {learning_rate: .nan}", "train.learning_rate is NaN, but it should be a finite number."),
        ("train: {optimizer: lion}", "train.optimizer is \"lion\", but it should be 'adamw'"),
        ("train: {continue_from: ./models}", "cp -r models earlier"),
        ("train: {proximal: true}", "set l1 above 0"),
        ("seed: 1\nseed: 2", "params.yaml, line 2: not valid YAML"),
        ("train:\n\tepochs: 1", "params.yaml, line 2: not valid YAML"),
        ("- 1", "it should hold keys and their values"),
        ("", "the file is null, but it should hold keys"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(load, text, message):
    with pytest.raises(GradbookError) as error:
        load(text)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(column=st.text(min_size=1, max_size=20), rate=st.floats(1e-9, 10), units=st.lists(st.integers(1, 99)))
def test_written_params_read_back_the_same(tmp_path_factory, column, rate, units):
    changes = {"data.source": "files", "data.path": "a b#.csv", "data.target": column}
    changes |= {
        "train.learning_rate": rate,
        "model.units": units,
        "train.callbacks": [{"name": "m:C", "k": 1}],
    }
    params = with_changes(Params(), changes)
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(params_text(params), encoding="utf-8")
    assert load_params(path).model_dump() == params.model_dump()


def test_every_written_key_has_a_comment():
    keys = [line for line in params_text(Params()).splitlines() if ": " in line]
    assert len(keys) > 30
    assert all("# " in line for line in keys)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"name": "no_such_module:f"}, 'needs the module "no_such_module"'),
        ({"name": "textwrap:dednet"}, 'Did you mean "dedent"?'),
        ({"name": "textwrap:dedent", "text": "", "width": 3}, "unexpected keyword argument 'width'"),
        ({"name": "dedent"}, "must look like module:name"),
    ],
)
def test_a_wrong_reference_to_code_is_explained(code, message):
    with pytest.raises(GradbookError, match=message):
        UserCode(**code).call("train.callbacks")
