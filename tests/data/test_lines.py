import gzip

import pytest

from gradbook.data.lines import read_text, text_lines
from gradbook.errors import GradbookError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["a.txt", "a.txt.GZ"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, encoding, end, name):
    content = f"Grüße{end}{end}猫{end}".encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("GZ") else content)
    assert read_text(tmp_path / name) == "Grüße\n\n猫\n"
    assert text_lines(tmp_path / name) == ["Grüße", "", "猫"]


def test_only_line_ends_split_lines(tmp_path):
    (tmp_path / "a").write_bytes("one\u2028two\x0cthree\x85four\rfive\nsix".encode())
    assert text_lines(tmp_path / "a") == ["one\u2028two\x0cthree\x85four\rfive", "six"]


def test_an_empty_file_has_no_lines(tmp_path):
    (tmp_path / "a").touch()
    assert text_lines(tmp_path / "a") == []


def test_a_cut_gzip_file_is_named(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"some text" * 100)[:-9])
    with pytest.raises(GradbookError, match=r"a\.gz is not a whole gzip"):
        read_text(tmp_path / "a.gz")
