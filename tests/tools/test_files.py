import os
from pathlib import Path

import numpy as np
import pytest

import cifar10
import vgg16
from errors import InputError, require_new


def test_a_short_network_is_named_with_both_sizes(tmp_path):
    (tmp_path / "short.bin").write_bytes(bytes(8))
    with pytest.raises(InputError, match=r"short\.bin.*60,980,520 bytes.*has 8"):
        vgg16.read_network(tmp_path / "short.bin")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "has 0 bytes"), (bytes(3074), "has 3,074 bytes"), (b"\x0a" * 3073, "label 10")],
    ids=["empty", "ragged", "bad label"],
)
def test_a_bad_batch_is_named_with_the_cause(tmp_path, contents, cause):
    (tmp_path / "bad.bin").write_bytes(contents)
    with pytest.raises(InputError, match=rf"bad\.bin.*{cause}"):
        cifar10.read_batch(tmp_path / "bad.bin")


def test_an_existing_output_is_refused_and_kept(tmp_path):
    (tmp_path / "old").write_text("precious")
    with pytest.raises(FileExistsError):
        require_new(tmp_path / "old")
    assert (tmp_path / "old").read_text() == "precious"


def test_the_real_files_give_the_known_logits(true_logits):
    if not (folder := os.environ.get("CNN_CIFAR_TEST_DATA")):
        pytest.skip("CNN_CIFAR_TEST_DATA is not set")
    pixels = cifar10.read_batch(Path(folder, "cifar10/test_batch.bin"))["pixels"][:4]
    logits = true_logits(Path(folder, "vgg16/network.bin"), vgg16.normalise(pixels))
    np.testing.assert_allclose(logits, np.load(Path(folder, "vgg16/logits.npy"))[:4], atol=1e-4)
