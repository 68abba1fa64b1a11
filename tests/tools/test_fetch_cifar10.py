import hashlib
import io
import subprocess
import sys
import tarfile

import pytest

import fetch_cifar10
from errors import InputError
from fetch_cifar10 import BATCHES, fetch


def make_archive(path, names):
    """Each file holds its own name. Returns the archive's URL and MD5 sum."""
    with tarfile.open(path, "w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(name)
            tar.addfile(member, io.BytesIO(name.encode()))
    return path.as_uri(), hashlib.md5(path.read_bytes()).hexdigest()


@pytest.fixture
def archive(tmp_path):
    names = [f"cifar-10-batches-bin/{name}" for name in [*BATCHES, "readme.html"]]
    return make_archive(tmp_path / "cifar.tar.gz", names)


def test_the_batches_are_unpacked(tmp_path, archive):
    fetch(*archive, tmp_path / "new" / "folder")
    found = {path.name: path.read_text() for path in (tmp_path / "new" / "folder").iterdir()}
    assert found == {name: f"cifar-10-batches-bin/{name}" for name in BATCHES}


def test_nothing_lands_outside_the_folder(tmp_path):
    archive = make_archive(tmp_path / "cifar.tar.gz", ["../test_batch.bin", "../other"])
    fetch(*archive, tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} == {"cifar.tar.gz", "out"}


def test_an_existing_batch_stops_it_before_any_change(tmp_path, archive):
    (tmp_path / "test_batch.bin").write_text("precious")
    with pytest.raises(InputError, match=r"test_batch\.bin: exists"):
        fetch(*archive, tmp_path)
    assert [path.read_text() for path in tmp_path.glob("*.bin")] == ["precious"]


def test_a_missing_archive_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tar\.gz: cannot be downloaded"):
        fetch((tmp_path / "absent.tar.gz").as_uri(), "", tmp_path)


def test_the_command_refuses_another_archive(tmp_path, archive):
    url, md5 = archive
    command = [sys.executable, fetch_cifar10.__file__, tmp_path / "out", "--url", url]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 2
    assert f"should be {fetch_cifar10.MD5}, but is {md5}" in finished.stderr
    assert not any((tmp_path / "out").iterdir())
