"""Models by name and by folder. The hub is a mock that serves a local folder."""

import importlib.util
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from PIL import Image

import cnn_cifar
from cnn_cifar import InputError, Model, _pretrained

MOCK_HUB = """
import os
from pathlib import Path
from types import SimpleNamespace

def model_info(repository, revision, timeout):
    if not (root := Path(os.environ["MOCK_HUB"])).exists():
        raise ConnectionError("no route to the hub")
    folder = root / repository / (revision or "main")
    if not folder.exists():
        error = OSError("not found")
        error.response = SimpleNamespace(status_code=404)
        raise error
    files = [each.relative_to(folder) for each in folder.rglob("*") if not each.is_dir()]
    siblings = [SimpleNamespace(rfilename=each.as_posix()) for each in files]
    return SimpleNamespace(sha=folder.name, siblings=siblings)

def hf_hub_download(repository, name, revision):
    with open(Path(os.environ["MOCK_HUB"], "downloads"), "a") as log:
        print(name, file=log)
    return Path(os.environ["MOCK_HUB"], repository, revision, name).resolve(strict=True)
"""
COLOURS = {"model_type": "vit", "id2label": {"0": "red", "1": "green", "2": "blue"}}
TIMM = {"architecture": "resnet18", "pretrained_cfg": {"input_size": [3, 8, 8]}}


@pytest.fixture
def hub(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The folder that the mock serves. The cache is empty."""
    package = tmp_path / "mock/huggingface_hub"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(MOCK_HUB)
    (package / "errors.py").write_text("class HFValidationError(ValueError): pass")
    for name in ("huggingface_hub", "huggingface_hub.errors"):
        monkeypatch.setitem(sys.modules, name, None)  # So that the mock goes again.
        del sys.modules[name]
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)
    monkeypatch.setenv("MOCK_HUB", str(tmp_path / "hub"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "hub").mkdir()
    return tmp_path / "hub"


def write_files(folder: Path, files: dict[str, Any]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def write_colour_model(file: Path) -> None:
    """Its logits are the means of red, green and blue. Its weights are in a side file."""
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        net (float[n, 3, 8, 8] x) => (float[n, 3] y) {
        means = ReduceMean<axes = [2, 3], keepdims = 0>(x)
        y = MatMul(means, weights) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(3, dtype="f"), "weights"))
    file.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(
        model, file, save_as_external_data=True, location=file.name + "_data", size_threshold=0
    )


def publish_colours(folder: Path, file: str = "onnx/model.onnx") -> None:
    write_colour_model(folder / file)
    write_files(folder, {"config.json": COLOURS, "preprocessor_config.json": {"size": 8}})


def cached(hub: Path) -> list[str]:
    return sorted(each.name for each in hub.parent.glob("cache/cnn_cifar/models/*"))


def command(*arguments: Any) -> subprocess.CompletedProcess[str]:
    line = [sys.executable, "-m", "cnn_cifar", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


def test_a_second_use_needs_neither_the_hub_nor_its_client(
    hub: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    publish_colours(hub / "us/colours/main")
    write_files(hub / "us/colours/main", {"onnx/model_int8.onnx": "", "pytorch_model.bin": ""})
    first = Model.from_pretrained("us/colours")
    wanted = {"config.json", "preprocessor_config.json", "onnx/model.onnx", "onnx/model.onnx_data"}
    assert set((hub / "downloads").read_text().split()) == wanted
    hub.rename(hub.with_name("gone"))
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    for model in (first, Model.from_pretrained("hf:us/colours"), pickle.loads(pickle.dumps(first))):
        assert model.class_names == ["red", "green", "blue"]
        assert model.normalisation == ([0.5] * 3, [0.5] * 3)
    assert Model.from_pretrained("us/colours", classes=["r", "g", "b"]).class_names[0] == "r"
    assert cached(hub) == ["us--colours"]


def test_a_name_may_choose_a_file_and_a_revision(hub: Path) -> None:
    publish_colours(hub / "us/colours/v2", "small/a.onnx")
    write_files(hub / "us/colours/v2", {"b.onnx": ""})
    with pytest.raises(InputError, match=r"several ONNX files.*b\.onnx, small/a\.onnx"):
        Model.from_pretrained("us/colours@v2")
    assert Model.from_pretrained("us/colours/small/a.onnx@v2").class_names[2] == "blue"


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("us/other", {}, "no such model"),
        ("us/net/c.onnx", {"a.onnx": ""}, "has no file c.onnx"),
        ("../us/net", {}, "neither a folder nor a name"),
        ("", {}, "neither a folder nor a name"),
        ("us/net", {"config.json": TIMM, "pytorch_model.bin": ""}, "only in a pickle"),
        ("us/net", {"README.md": ""}, "neither an ONNX file nor a model.safetensors"),
        ("us/net", {"config.json": "{", "model.safetensors": ""}, "not JSON"),
        ("us/net", {"config.json": {}, "model.safetensors": ""}, "not timm's or Transformers'"),
        ("us/net", {"config.json": TIMM, "model.safetensors": ""}, r"cnn_cifar\[timm\]"),
        ("us/net", {"config.json": COLOURS, "model.safetensors": ""}, r"cifar\[transformers\]"),
    ],
)
def test_what_is_wrong_is_named_before_any_weights_are_fetched(
    hub: Path, monkeypatch: pytest.MonkeyPatch, name: str, files: dict[str, Any], message: str
) -> None:
    for library in ("timm", "transformers"):
        monkeypatch.setitem(sys.modules, library, None)
    write_files(hub / "us/net/main", files)
    (hub / "downloads").touch()
    with pytest.raises(InputError, match=message):
        Model.from_pretrained(name)
    assert set((hub / "downloads").read_text().split()) <= {"config.json"}
    assert cached(hub) == []


def test_a_lost_network_or_a_missing_client_leaves_nothing_behind(
    hub: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    publish_colours(hub / "us/colours/main")
    (hub / "us/colours/main/onnx/model.onnx_data_1").symlink_to("cut short")
    with pytest.raises(InputError, match="cannot be downloaded"):
        Model.from_pretrained("us/colours")
    hub.rename(hub.with_name("gone"))
    with pytest.raises(InputError, match=r"us/colours: .*cannot be downloaded: no route"):
        Model.from_pretrained("us/colours")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"pip install 'cnn_cifar\[hub\]'"):
        Model.from_pretrained("us/colours")
    assert cached(hub) == []


def test_a_folder_is_exported_again_only_when_it_has_changed(
    hub: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    exports = []

    def export(source: Path, target: Path) -> None:
        exports.append((source / "model.safetensors").read_text())
        write_colour_model(target / "model.onnx")

    monkeypatch.setattr(_pretrained, "library_of", lambda _: json)
    monkeypatch.setattr(_pretrained, "export", export)
    folder = write_files(hub / "mine", {"config.json": COLOURS, "model.safetensors": "early"})
    for _ in range(2):
        assert Model.from_pretrained(folder).class_names[1] == "green"
    write_files(folder, {"model.safetensors": "retrained"})
    Model.from_pretrained(folder)
    assert exports == ["early", "retrained"]
    assert len(list(hub.parent.glob("cache/**/model.onnx"))) == 1


def test_the_command_takes_a_name_and_the_plain_program_says_why_not(hub: Path) -> None:
    publish_colours(hub / "us/colours/main")
    Image.new("RGB", (20, 10), "green").save(picture := hub / "a.png")
    done = command("--model", "hf:us/colours", "--images", picture, "--json")
    assert json.loads(done.stdout)["pictures"][0]["top"][0]["name"] == "green"
    done = command("convert", "--model=hf:us/colours", "--output", hub / "a.safetensors")
    assert Model(hub / "a.safetensors").class_names[0] == "red", done.stderr
    done = command("plan", "--model", "hf:us/other")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "hf:us/other: Hugging Face has no such model" in done.stderr

    program = Path(cnn_cifar._core.__file__).parent / "bin/cnn_cifar"
    done = subprocess.run([program, "--model", "hf:us/colours"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "Python wheel" in done.stderr


def needs(library: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(not importlib.util.find_spec(library), reason=f"no {library}")


@pytest.fixture
def own_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_pretrained, "cache_folder", lambda: tmp_path / "cache")


@needs("timm")
@pytest.mark.usefixtures("own_cache")
def test_a_timm_folder_gives_timms_logits_and_imagenets_names(tmp_path: Path) -> None:
    timm = importlib.import_module("timm")
    importlib.import_module("torch").manual_seed(0)
    network = timm.create_model("test_resnet").eval()
    timm.models._hub.save_for_hf(network, tmp_path / "net", safe_serialization=True)
    picture = Image.radial_gradient("L").resize((300, 200)).convert("RGB")
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    model = Model.from_pretrained(tmp_path / "net")
    assert model.class_names[1] == "goldfish, Carassius auratus"
    expected = network(transform(picture)[None]).detach().numpy()
    np.testing.assert_allclose(
        cnn_cifar.Session(model).classify([picture]).logits, expected, atol=1e-3
    )


@needs("transformers")
@pytest.mark.usefixtures("own_cache")
def test_a_transformers_folder_runs_at_any_size_and_only_whole(tmp_path: Path) -> None:
    library, torch = importlib.import_module("transformers"), importlib.import_module("torch")
    torch.manual_seed(0)
    small = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 1, "image_size": 56}
    backbone = library.Dinov2Config(**small, out_indices=[1, 2, 3, 4], reshape_hidden_states=False)
    neck = {"reassemble_hidden_size": 16, "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8}
    config = library.DepthAnythingConfig(backbone_config=backbone, initializer_range=0.2, **neck)
    network = library.DepthAnythingForDepthEstimation(config).eval()
    network.save_pretrained(folder := tmp_path / "net")
    sizing = {"size": 56, "keep_aspect_ratio": True, "ensure_multiple_of": 14}
    write_files(folder, {"preprocessor_config.json": sizing})
    pixels = torch.randn(1, 3, 42, 84)
    expected = network(pixels).predicted_depth.detach().numpy()
    found = cnn_cifar.Session(Model.from_pretrained(folder)).run(pixels.numpy())["predicted_depth"]
    assert expected.std() > 0.01
    np.testing.assert_allclose(found, expected, atol=1e-3 * expected.max())

    own = json.loads((folder / "config.json").read_text())
    write_files(folder, {"config.json": own | {"architectures": ["Mine"], "auto_map": {}}})
    with pytest.raises(InputError, match="code of its own"):
        Model.from_pretrained(folder)
    own["backbone_config"] |= {"use_swiglu_ffn": True}
    write_files(folder, {"config.json": own})
    with pytest.raises(InputError, match=r"lacks \d+ of its weights"):
        Model.from_pretrained(folder)
