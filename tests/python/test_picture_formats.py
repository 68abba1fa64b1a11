"""Each format gives Pillow's pixels, and a damaged picture never gets a class."""

import io
import json
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

cnn_cifar = pytest.importorskip("cnn_cifar", reason="install the package first: pip install .")
Image = pytest.importorskip("PIL.Image")
ImageOps = pytest.importorskip("PIL.ImageOps")
PngImagePlugin = pytest.importorskip("PIL.PngImagePlugin")

HEIGHT, WIDTH = 21, 37
NOISE = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
DEEP = np.random.default_rng(1).integers(0, 1 << 16, (HEIGHT, WIDTH, 3), np.uint16)


def encoded(picture: Any, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def noise(mode: str, orientation: int = 1) -> Any:
    """It is HEIGHT by WIDTH once upright."""
    picture = Image.fromarray(NOISE.swapaxes(0, 1) if orientation >= 5 else NOISE)
    return (picture if mode.endswith("A") else picture.convert("RGB")).convert(mode)


def exif(orientation: int) -> Any:
    data = Image.Exif()
    data[0x112] = orientation
    return data


def tiled_tiff(samples: NDArray[Any], photometric: int, **more_tags: int) -> bytes:
    """Big-endian, in tiles of 16 by 16 that reach past both edges. Pillow writes none."""
    padded = np.pad(samples, ((0, -HEIGHT % 16), (0, -WIDTH % 16), (0, 0)))
    padded = padded.astype(samples.dtype.newbyteorder(">"))
    tiles = [padded[y : y + 16, x : x + 16].tobytes() for y in (0, 16) for x in (0, 16, 32)]
    size = len(tiles[0])
    lists = struct.pack(">12I", *(56 + size * at for at in range(6)), *[size] * 6)
    shorts = {256: WIDTH, 257: HEIGHT, 258: 8 * samples.itemsize, 262: photometric}
    shorts |= {277: samples.shape[2], 322: 16, 323: 16}
    shorts |= {int(tag[1:]): value for tag, value in more_tags.items()}
    entries = [struct.pack(">HHIH2x", tag, 3, 1, value) for tag, value in shorts.items()]
    entries += [struct.pack(">HHII", 324, 4, 6, 8), struct.pack(">HHII", 325, 4, 6, 32)]
    directory = struct.pack(">H", len(entries)) + b"".join(sorted(entries)) + bytes(4)
    return b"MM\0*" + struct.pack(">I", 56 + 6 * size) + lists + b"".join(tiles) + directory


def png_chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def pngs_turned_by_text() -> Iterator[bytes]:
    data = exif(6).tobytes()
    profile = f"\nexif\n{len(data):8}\n{data[:9].hex()}\n{data[9:].hex()}\n"
    for packed in (False, True):
        plain, international, xmp = (PngImagePlugin.PngInfo() for _ in range(3))
        plain.add_text("Raw profile type exif", profile, zip=packed)
        international.add_itxt("Raw profile type exif", profile, lang="en", zip=packed)
        xmp.add_itxt("XML:com.adobe.xmp", "<tiff:Orientation>8</tiff:Orientation>", zip=packed)
        for text in (plain, international, xmp):
            yield encoded(noise("RGB", 6), "PNG", pnginfo=text)
    bare = encoded(noise("RGB", 6), "PNG")
    yield bare[:-12] + png_chunk(b"eXIf", data[6:]) + bare[-12:]


def lossless_files() -> Iterator[bytes]:
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        yield encoded(noise(mode), "PNG")
        for compression in ("raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"):
            yield encoded(noise(mode), "TIFF", compression=compression, strip_size=300)
    yield encoded(noise("CMYK"), "TIFF")
    yield encoded(noise("1"), "TIFF", compression="group4")
    yield encoded(noise("RGB"), "TIFF", big_tiff=True)
    yield encoded(noise("P"), "PNG", transparency=3)
    for orientation in range(1, 9):
        yield encoded(noise("RGB", orientation), "TIFF", exif=exif(orientation))
    for interlace in (False, True):
        yield encoded(noise("P"), "GIF", interlace=interlace, transparency=7)
    later = {"save_all": True, "append_images": [Image.new("RGB", (WIDTH, HEIGHT), "red")]}
    for kind in ("GIF", "PNG", "TIFF", "WEBP"):
        yield encoded(noise("RGB"), kind, **later)
    later["append_images"] = [noise("L", 6)]
    yield encoded(noise("RGBA", 6), "WEBP", lossless=True, exif=exif(6), **later)
    yield encoded(noise("RGB", 6), "JPEG", xmp=b'<rdf:Description tiff:Orientation="6"/>')
    yield tiled_tiff(NOISE[..., :3], 2)
    yield tiled_tiff(np.minimum(NOISE, NOISE[..., 3:]), 2, t338=1)
    yield from pngs_turned_by_text()


def lossy_files() -> Iterator[bytes]:
    for orientation in range(1, 9):
        yield encoded(
            noise("RGB", orientation), "AVIF", exif=exif(orientation), subsampling="4:4:4"
        )
    for mode in ("L", "RGB", "RGBA"):
        yield encoded(noise(mode), "AVIF", subsampling="4:0:0" if mode == "L" else "4:2:0")
    yield encoded(noise("RGB"), "AVIF", save_all=True, append_images=[noise("L")])
    yield encoded(noise("RGB"), "TIFF", compression="jpeg")


def by_pillow(file: bytes) -> NDArray[np.uint8]:
    picture = Image.open(io.BytesIO(file))
    picture.load()
    picture.info.pop("transparency", None)
    return np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))


def by_us(files: list[bytes], folder: Path) -> NDArray[np.float32]:
    """From a folder, in which they have no extensions to be known by."""
    (folder / "set").mkdir()
    for index, file in enumerate(files):
        (folder / "set" / str(index)).write_bytes(file)
    layers = [{"op": "average_pool", "kernel": [HEIGHT, WIDTH]}, {"op": "dense", "outputs": 2}]
    size = {"shape": [3, HEIGHT, WIDTH], "mean": 0, "std": 1}
    (folder / "net.json").write_text(json.dumps({"version": 1, "input": size, "layers": layers}))
    np.zeros(8, np.float32).tofile(folder / "net.bin")
    command = (
        "-m cnn_cifar convert --model net.json --weights net.bin --images set --output set.bin"
    )
    done = subprocess.run(
        [sys.executable, *command.split()], cwd=folder, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise cnn_cifar.InputError(done.stderr)
    planes = np.fromfile(folder / "set.bin", np.float32).reshape(len(files), 3, HEIGHT, WIDTH)
    return planes.transpose(0, 2, 3, 1)


@pytest.mark.parametrize(("make", "levels"), [(lossless_files, 0), (lossy_files, 3)])
def test_pixels_are_pillows(tmp_path: Path, make: Any, levels: int) -> None:
    files = list(make())
    apart = [
        np.abs(ours - by_pillow(file)).max()
        for ours, file in zip(by_us(files, tmp_path), files, strict=True)
    ]
    assert {index: each for index, each in enumerate(apart) if not each <= levels} == {}


def test_sixteen_bits_are_scaled_to_eight(tmp_path: Path) -> None:
    grey = Image.fromarray(DEEP[..., 0])
    files = [encoded(grey, "PNG"), encoded(grey, "TIFF", compression="tiff_lzw")]
    files += [tiled_tiff(DEEP[..., :1], 1), tiled_tiff(~DEEP[..., :1], 0)]
    files += [tiled_tiff(DEEP[..., :2], 1, t338=2), tiled_tiff(DEEP, 2)]
    *greys, colour = by_us(files, tmp_path)
    assert np.abs(np.array(greys) - DEEP[..., :1] / 257).max() < 1
    assert np.abs(colour - DEEP / 257).max() < 1


def refused_files() -> Iterator[tuple[bytes, str]]:
    for kind in ("PNG", "GIF", "TIFF", "AVIF"):
        yield encoded(noise("RGB"), kind)[:-300], "truncated"
    yield (
        encoded(noise("RGB"), "WEBP", save_all=True, append_images=[noise("L")])[:300],
        "truncated",
    )
    stored = encoded(noise("RGB"), "PNG", compress_level=0)
    flipped = stored[:200] + bytes([stored[200] ^ 1]) + stored[201:]
    yield flipped, "corrupt"
    yield flipped[:33] + png_chunk(b"IDAT", flipped[41:-16]) + flipped[-12:], "corrupt"
    yield stored[:33] + png_chunk(b"eXIf", exif(3).tobytes())[:-4] + b"none" + stored[33:], "eXIf"
    yield encoded(noise("F"), "TIFF"), "floats"
    yield tiled_tiff(NOISE[..., :3], 1), "3 bands"
    yield tiled_tiff(NOISE[..., :3], 2, t254=1), "preview"
    yield (
        tiled_tiff(NOISE[..., :1], 1, t256=60000, t257=40000, t322=20000, t323=20000),
        "past the limit",
    )
    yield encoded(noise("RGB"), "JPEG2000"), "JPEG 2000"


@pytest.mark.parametrize("case", list(refused_files()), ids=lambda case: case[1])
def test_what_cannot_be_read_rightly_stops_the_run(tmp_path: Path, case: tuple[bytes, str]) -> None:
    with pytest.raises(cnn_cifar.InputError, match=f"set.1: .*{case[1]}"):
        by_us([encoded(noise("RGB"), "PNG"), case[0]], tmp_path)


def test_skipped_pictures_have_no_class_and_count_as_wrong(
    colour_files: tuple[Path, Path], tmp_path: Path
) -> None:
    for name in ("blue", "red"):
        (tmp_path / name).mkdir()
        Image.new("RGB", (32, 32), name).save(tmp_path / name / "a.png")
    # A black picture would be taken for red.
    (tmp_path / "red/b.heic").write_bytes(b"\0\0\0\x18ftypheic")
    session = cnn_cifar.Session(cnn_cifar.Model(*colour_files))
    with pytest.raises(cnn_cifar.InputError, match=r"b\.heic: it is in HEIC"):
        session.classify(tmp_path)

    results = session.classify(tmp_path, skip_bad=True)
    assert list(results.unreadable) == [2]
    assert "b.heic" in results.unreadable[2]
    assert results.classes.tolist() == results.top(1)[0].ravel().tolist() == [2, 0, -1]
    assert np.isnan(results.probabilities[2]).all()
    assert results.accuracy == results.top_k_accuracy(3) == 2 / 3
    assert results.confusion.sum() == 2
    assert (results.precision[0], results.recall[0]) == (1, 0.5)
