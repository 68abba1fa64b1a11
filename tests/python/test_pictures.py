"""Pictures are decoded and fitted as Pillow does it."""

import json
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest

cnn_cifar = pytest.importorskip("cnn_cifar", reason="install the package first: pip install .")
Image = pytest.importorskip("PIL.Image")
ImageOps = pytest.importorskip("PIL.ImageOps")

SIDE = 32
FORMS = [
    *(("RGB", "jpg", {"subsampling": subsampling}) for subsampling in range(3)),
    ("RGB", "jpg", {"progressive": True}),
    ("RGB", "jpg", {"restart_marker_blocks": 3}),
    ("L", "jpg", {}),
    ("CMYK", "jpg", {}),
    ("RGB", "webp", {}),
    ("RGBA", "webp", {"lossless": True}),
    ("RGB", "png", {}),
    ("P", "png", {}),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    """Each form in each orientation. Saturated noise is the hardest case for a filter."""
    folder = tmp_path_factory.mktemp("pictures")
    random = np.random.default_rng(0)
    paths = []
    for mode, extension, options in FORMS:
        for orientation in range(1, 9):
            height, width = np.geomspace(2, 300, 100)[random.integers(0, 100, 2)].astype(int)
            noise = random.integers(0, 2, (height, width, 3), np.uint8) * 255
            exif = Image.Exif()
            exif[0x112] = orientation
            paths.append(folder / f"{len(paths)}.{extension}")
            Image.fromarray(noise).convert(mode).save(paths[-1], exif=exif, **options)
    return paths


def by_pillow(path: Path, fit: str, interpolation: str) -> Any:
    with Image.open(path) as opened:
        picture = ImageOps.exif_transpose(opened).convert("RGB")
    size = np.array(picture.size)
    resample = Image.Resampling[interpolation.upper()]
    if fit == "--resize=41":
        picture = picture.resize(tuple(size * 41 // size.min()), resample)
        left, top = (round((side - SIDE) / 2) for side in picture.size)
        return picture.crop((left, top, left + SIDE, top + SIDE))
    if fit == "--letterbox":
        inner = np.maximum(np.round(size * SIDE / size.max()).astype(int), 1)
        canvas = Image.new("RGB", (SIDE, SIDE), (114, 114, 114))
        canvas.paste(picture.resize(tuple(inner), resample), tuple((SIDE - inner) // 2))
        return canvas
    return np.asarray(picture.resize((SIDE, SIDE), resample))[..., ::-1]


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "lanczos"])
@pytest.mark.parametrize("fit", ["--resize=41", "--letterbox", "--bgr"])
def test_pixels_are_within_two_levels_of_pillows(
    colour_files: tuple[Path, Path], files: list[Path], tmp_path: Path, fit: str, interpolation: str
) -> None:
    weights, description = colour_files
    output = tmp_path / "images.bin"
    command = ["convert", "--weights", weights, "--model", description, "--output", output, fit]
    command += ["--interpolation", interpolation, "--images", *files]
    subprocess.run([sys.executable, "-m", "cnn_cifar", *map(str, command)], check=True)
    found = np.fromfile(output, np.float32).reshape(-1, 3, SIDE, SIDE) * 64 + 128
    for path, planes in zip(files, found, strict=True):
        expected = np.asarray(by_pillow(path, fit, interpolation))
        assert np.abs(planes.transpose(1, 2, 0) - expected).max() <= 2, path


def test_a_pil_picture_is_prepared_as_its_file_is(
    colour_files: tuple[Path, Path], files: list[Path]
) -> None:
    model = cnn_cifar.Model(*colour_files, resize=41, interpolation="bicubic", bgr=True)
    session = cnn_cifar.Session(pickle.loads(pickle.dumps(model)), batch=16)
    crops = np.stack([by_pillow(path, "--resize=41", "bicubic") for path in files])
    expected = (crops.mean((1, 2))[:, ::-1] - 128) / 64
    for images in (files, map(Image.open, files), crops):
        np.testing.assert_allclose(session.classify(images).logits, expected, atol=0.005)


def test_options_override_a_config_file(colour_files: tuple[Path, Path], tmp_path: Path) -> None:
    config = {"input_size": [3, SIDE, SIDE], "mean": [0.2] * 3, "std": [0.4] * 3}
    (tmp_path / "config.json").write_text(json.dumps({"pretrained_cfg": config}))
    model = cnn_cifar.Model(*colour_files, preprocess=tmp_path / "config.json", letterbox=0, std=1)
    logits = cnn_cifar.Session(model, batch=16).classify(Image.new("RGB", (8, 4), "red")).logits
    np.testing.assert_allclose(logits, [[0.3, -0.2, -0.2]], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"resize": 31}, "too small"),
        ({"resize": (40, 40)}, "shorter side"),
        ({"resize": 40, "letterbox": True}, "either"),
        ({"letterbox": 256}, "up to 255"),
        ({"interpolation": "area"}, "found 'area'"),
    ],
)
def test_a_wrong_option_is_named(colour_files: tuple[Path, Path], options: Any, cause: str) -> None:
    with pytest.raises(cnn_cifar.InputError, match=cause):
        cnn_cifar.Model(*colour_files, **options)
