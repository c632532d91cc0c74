"""Finding, fetching and caching a data set's files."""

import hashlib
import zipfile

import pytest

from seabench.datasets.errors import DataError
from seabench.datasets.public import files

ORIGIN = files.Origin("toy-set", members=r"part\d\.txt", archives="toy", page="its authors")


def parse(readers):
    return {name: files.numbers(files.require(readers, name), name, 1) for name in readers}


def archive(path, **parts):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as packed:
        for name, text in parts.items():
            packed.writestr(f"{name}.txt", text)
    return path


def test_the_cache_holds_the_parsed_arrays_and_nothing_else(tmp_path):
    archive(tmp_path / "toy.zip", part1="7")
    files.parsed(ORIGIN, tmp_path, parse)
    assert files.parsed(ORIGIN, tmp_path, lambda readers: pytest.fail("not cached")) == {"part1.txt": 7}


@pytest.mark.parametrize("spelled", [str, lambda path: path.as_uri()], ids=["path", "address"])
def test_a_mirror_on_this_machine_is_copied_and_checked(spelled, tmp_path, monkeypatch):
    mirror = archive(tmp_path / "a mirror" / "copy.zip", part1="7")
    for address, cause in (
        (f"{spelled(mirror)}#sha256={'0' * 64}", "wrong checksum"),
        (spelled(mirror.with_name("gone.zip")), "No such file"),
    ):
        monkeypatch.setenv("SEABENCH_TOY_SET_URL", address)
        with pytest.raises(DataError, match=cause):
            files.parsed(ORIGIN, tmp_path / "data", parse)

    digest = hashlib.sha256(mirror.read_bytes()).hexdigest()
    monkeypatch.setenv("SEABENCH_TOY_SET_URL", f"{spelled(mirror)}#sha256={digest}")
    assert files.parsed(ORIGIN, tmp_path / "data", parse) == {"part1.txt": 7}
    assert mirror.exists()


def test_a_set_may_lie_in_several_archives_and_a_damaged_one_is_not_passed_over(tmp_path):
    archive(tmp_path / "toy-a.zip", part1="1", part2="2")
    second = archive(tmp_path / "more" / "toy-b.zip", part2="99", part3="3")
    assert files.parsed(ORIGIN, tmp_path, parse) == {"part1.txt": 1, "part2.txt": 2, "part3.txt": 3}
    second.write_bytes(second.read_bytes()[:-30])
    with pytest.raises(DataError, match=r"toy-b\.zip is truncated"):
        files.parsed(ORIGIN, tmp_path, parse)
