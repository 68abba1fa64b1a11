"""What Linux and Windows do differently underneath. .ci/check_windows runs these under Wine."""

import gzip
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest

cnn_cifar = pytest.importorskip("cnn_cifar", reason="install the package first: pip install .")
onnx = pytest.importorskip("onnx")
Image = pytest.importorskip("PIL.Image")

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows needs this")

PROGRAM = str(Path(cnn_cifar.__file__).parent / "bin" / "cnn_cifar")
NAME = "Größe 試験 🐈"
# Windows's text streams would change or stop at these bytes.
IMAGES = np.resize(np.array([10, 13, 10, 26, 200], np.uint8), (2, 3, 32, 32))


@pytest.fixture
def folder(tmp_path: Path, colour_files: tuple[Path, Path]) -> Path:
    made = tmp_path / NAME
    made.mkdir()
    for file in colour_files:
        shutil.copy(file, made / f"{NAME}{file.suffix}")
    np.save(made / "images.npy", IMAGES)
    return made


def command(folder: Path, *arguments: str) -> list[str]:
    model = ["--model", str(folder / f"{NAME}.json"), "--weights", f"{NAME}.bin"]
    return [PROGRAM, *arguments, *model]


def run(folder: Path, *arguments: str, status: int = 0) -> Any:
    done = subprocess.run(command(folder, *arguments), cwd=folder, capture_output=True)
    assert done.returncode == status, done.stderr.decode()
    return done


def paint(path: Path, colour: str) -> None:
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", (32, 32), colour).save(path, "PNG")


def save_sums(path: Path, *outputs: str, **options: Any) -> None:
    """Each output is the input plus 0, 1, 2, 3."""
    results = ", ".join(f"float[1, 4] {name}" for name in outputs)
    nodes = " ".join(f"{name} = Add(x, b)" for name in outputs)
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> m (float[1, 4] x) => ({results}) {{ {nodes} }}'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(4, dtype="f4"), "b"))
    onnx.save(model, path, **options)


def test_the_command_takes_and_prints_any_name(folder: Path) -> None:
    paint(folder / "Bilder ä" / "猫.png", "red")
    (folder / "названия.txt").write_text("赤\r\ngrün\r\nbleu 🐈\r\n", "utf-16", newline="")
    names = ["--images", "Bilder ä", "--classes", "названия.txt"]
    printed = run(folder, *names, "--output", "答え.csv").stdout.decode()
    for text in (printed, (folder / "答え.csv").read_bytes().decode()):
        assert "猫.png" in text
        assert "赤" in text
        assert "\r" not in text
    assert "無い.png: cannot open" in run(folder, "--images", "無い.png", status=2).stderr.decode()


def test_the_module_takes_any_name(folder: Path) -> None:
    session = cnn_cifar.Session(cnn_cifar.Model(folder / f"{NAME}.bin", folder / f"{NAME}.json"))
    np.savez(folder / "配列.npz", images=IMAGES)
    (folder / "配列.npy.gz").write_bytes(gzip.compress((folder / "images.npy").read_bytes()))
    for name in ("images.npy", "配列.npz", "配列.npy.gz"):
        np.testing.assert_array_equal(
            session.classify(folder / name).logits, session.classify(IMAGES).logits
        )
    with pytest.raises(cnn_cifar.InputError, match=f"{NAME}.*cannot open"):
        session.classify(folder / "absent.png")


def test_a_model_finds_its_side_file_and_runs(folder: Path) -> None:
    side = {"save_as_external_data": True, "location": "weights.data", "size_threshold": 0}
    save_sums(folder.parent / "m.onnx", "y", **side)
    for name in ("m.onnx", "weights.data"):
        shutil.move(folder.parent / name, folder)
    session = cnn_cifar.Session(cnn_cifar.Model(folder / "m.onnx"))
    np.testing.assert_array_equal(session.run(np.ones((1, 4), "f4"))["y"], [[1, 2, 3, 4]])


def test_binary_results_pass_through_a_pipe_unchanged(folder: Path) -> None:
    run(folder, "convert", "--images", "images.npy", "--output", "images.bin")
    piped = run(folder, "--images", "images.bin", "--logits", "/dev/stderr", "--output", os.devnull)
    np.testing.assert_allclose(
        np.load(io.BytesIO(piped.stderr)), (IMAGES.mean(axis=(2, 3)) - 128) / 64, atol=1e-5
    )


def test_results_replace_earlier_ones_and_leave_no_draft(folder: Path) -> None:
    for count in (2, 1):
        run(folder, "--images", "images.npy", "--logits", "答え.npy", "--count", str(count))
        assert len(np.load(folder / "答え.npy")) == count
    assert not list(folder.glob("*.part"))


def test_caches_go_where_the_system_keeps_them(folder: Path) -> None:
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    environment = os.environ | {variable: str(folder)}
    subprocess.run(
        command(folder, "--images", "images.npy"), cwd=folder, env=environment, check=True
    )
    assert list((folder / "cnn_cifar" / "trials").iterdir())


@on_windows
def test_the_command_expands_wildcards(folder: Path) -> None:
    for name in ("a/猫.tif", "a/B.TIF", "a/c.tiff", "a/.d.tif", "b/a.tif"):
        paint(folder / name, "red")

    def files(pattern: str) -> list[str]:
        pictures = json.loads(run(folder, "--images", pattern, "--json").stdout)["pictures"]
        return [each["file"] for each in pictures]

    assert files("a\\*.tif") == ["a\\B.TIF", "a\\猫.tif"]
    assert files("*/?.tif") == ["a/B.TIF", "a/猫.tif", "b/a.tif"]
    assert b"*.jpg: cannot open" in run(folder, "--images", "*.jpg", status=2).stderr


@on_windows
def test_outputs_get_names_that_windows_keeps_apart(folder: Path) -> None:
    save_sums(folder.parent / "m.onnx", "aux", "y", "Y")
    np.save(folder / "x.npy", np.ones((1, 4), "f4"))
    model = ["--model", "../m.onnx", "--input", "x.npy"]
    subprocess.run([PROGRAM, "run", *model, "--output", "out"], cwd=folder, check=True)
    assert {each.name for each in (folder / "out").iterdir()} == {"_aux.npy", "y.npy", "Y_.npy"}
    twice = ["--images", "images.npy", "--output", "ä.txt", "--logits", "Ä.TXT"]
    assert b"two outputs" in run(folder, *twice, status=2).stderr


@on_windows
def test_an_output_that_another_program_holds_is_refused_at_once(folder: Path) -> None:
    with (folder / "answer.csv").open("w"):
        done = run(folder, "--images", "images.npy", "--output", "answer.csv", status=2)
    assert b"answer.csv: cannot write: another program is using it" in done.stderr
