"""All that can be measured. Code is named as `module:function`, so that only its user loads it."""

import pkgutil
from dataclasses import dataclass
from typing import Any

US = "cnn_cifar"
MAIN = "main"

# The root mean square of the difference from fp32, over that of the values. A missing layer or
# another layout gives about 1.
TOLERANCES = {"fp32": 1e-3, "tf32": 0.03, "fp16": 0.03, "bf16": 0.1, "int8": 0.3}
MOST_TIMES_PYTORCHS_ERROR = 1.5  # In fp16 and bf16.


def load(name: str) -> Any:
    return pkgutil.resolve_name(f"benchmark.{name}")


@dataclass(frozen=True)
class Network:
    builder: str = ""  # Of a PyTorch module. The other networks are made in `export`.
    size: tuple[int, int] | None = None  # By default, the one that its library or its file states.
    images: int = 2  # To check an engine on. As many others calibrate it.
    classifier: bool = False
    batches: tuple[int, ...] = (1,)  # Empty for the usual ones of the kind of device.
    open_batch: bool = True
    workloads: tuple[str, ...] = ("resident", "host")
    forms: tuple[str, ...] = ("onnx", "module")  # In which peers can have it.


LIBRARY_CLASSIFIER = Network("zoo.libraries:classifier", images=8, classifier=True, batches=())
ONNX_FILE = Network(forms=("onnx",))
FITS = ("crop_bilinear", "crop_bicubic", "stretch")

NETWORKS = {
    MAIN: Network(
        size=(32, 32), images=100, classifier=True, batches=(), forms=("onnx", "module", "raw")
    ),
    "sam": Network("zoo.libraries:sam_encoder", (1024, 1024), images=1),
    "segformer": Network("zoo.libraries:segformer", (512, 512)),
    "depth_anything": Network("zoo.libraries:depth_anything", (518, 518)),
    "deeplabv3_resnet50": Network("zoo.libraries:deeplab", (520, 520)),
    "detr": Network("zoo.libraries:detr", (800, 1066), images=1, open_batch=False),
    "yolov8n": Network("zoo.detector:square_detector", (640, 640), images=8),
    "yolov8n_nms": Network(
        "zoo.suppression:Suppressing",
        (640, 640),
        images=1,
        open_batch=False,
        workloads=("host",),
    ),
    "unet": Network("zoo.dense_networks:UNet", (512, 512)),
    "upscaler": Network("zoo.dense_networks:Upscaler", (720, 1280), images=1),
    "colour_matrix": Network("zoo.dense_networks:colour_matrix", (1080, 1920)),
    "tiny": Network(size=(224, 224), classifier=True, workloads=FITS, forms=("onnx",)),
    "rapidocr": Network(workloads=("ocr_detector", "ocr_pipeline"), forms=("onnx",)),
}


@dataclass(frozen=True)
class Peer:
    title: str
    kinds: tuple[str, ...]
    form: str  # Of the network.
    precisions: tuple[str, ...]
    usual: bool = True  # Otherwise it runs only if it is named.
    is_pytorch: bool = False


GPU_FLOATS = ("fp32", "tf32", "fp16", "bf16")
PEERS = {
    "onnxruntime": Peer("ONNX Runtime", ("cpu",), "onnx", ("fp32", "int8")),
    "openvino": Peer("OpenVINO", ("cpu",), "onnx", ("fp32", "bf16", "int8")),
    "ncnn": Peer("ncnn", ("cpu",), "raw", ("fp32",)),
    "pytorch": Peer("PyTorch", ("cpu",), "module", ("fp32", "bf16"), usual=False, is_pytorch=True),
    "cudnn": Peer("cuDNN", ("gpu",), "raw", GPU_FLOATS, is_pytorch=True),
    "torch_compile": Peer("torch.compile", ("gpu",), "module", GPU_FLOATS, is_pytorch=True),
    "torchscript": Peer(
        "frozen TorchScript", ("gpu",), "module", GPU_FLOATS, usual=False, is_pytorch=True
    ),
    "pillow": Peer("Pillow", ("cpu", "gpu"), "onnx", tuple(TOLERANCES)),
}
ENGINES = tuple(name for name in PEERS if name != "pillow")


@dataclass(frozen=True)
class Workload:
    """`ours` takes a Case, and `theirs` a Case and a peer's name. Both yield Contenders."""

    title: str
    ours: str
    theirs: str = ""
    peers: tuple[str, ...] = ()
    only: str = ""  # The one network that it is for.


def on_a_batch(title: str, ours: str) -> Workload:
    return Workload(title, f"workloads.batch:{ours}", "workloads.batch:theirs", ENGINES)


def on_pictures(title: str) -> Workload:
    return Workload(title, "workloads.pictures:ours", "workloads.pictures:theirs", ("pillow",))


def on_pages(title: str) -> Workload:
    return Workload(
        title, "workloads.ocr:ours", "workloads.ocr:theirs", ("onnxruntime",), "rapidocr"
    )


WORKLOADS = {
    "resident": on_a_batch("Batches back to back, with the input resident", "resident"),
    "latency": on_a_batch("One resident batch, waited for", "resident"),
    "host": on_a_batch("From float32 arrays on the host to results there", "from_host"),
    "provider": on_a_batch("From the host, through ONNX Runtime's provider", "provided"),
    "bytes": on_a_batch("From bytes in Session.empty, where a peer takes floats", "from_bytes"),
    "job": Workload(
        "From the file to the last prediction",
        "workloads.job:ours",
        "workloads.job:theirs",
        ("onnxruntime",),
        MAIN,
    ),
    "new_size": Workload("The first call at a new size", "workloads.sizes:ours"),
    "sizes": Workload("Four sizes in turn, beside those sizes fixed", "workloads.sizes:ours"),
    "threads": Workload("Single images from 8 threads", "workloads.callers:from_threads"),
    "submit": Workload("Single images, with 64 submitted", "workloads.callers:submitted"),
    "crop_bilinear": on_pictures("JPEGs with a bilinear crop, where Pillow runs no network"),
    "crop_bicubic": on_pictures("JPEGs with a bicubic crop, where Pillow runs no network"),
    "stretch": on_pictures("JPEGs, stretched, where Pillow runs no network"),
    "ocr_detector": on_pages("RapidOCR's detector, on 8 pages of new sizes"),
    "ocr_pipeline": on_pages("All of RapidOCR through the provider, on 12 pages of new sizes"),
}


@dataclass(frozen=True)
class Kind:
    """What is usual on a kind of device."""

    precision: str
    batches: tuple[int, ...]
    main_batches: tuple[int, ...]
    job_images: int
    seconds: float  # Of one turn.
    pause: float  # Before each turn, for the last engine's threads to stop spinning.
    networks: tuple[str, ...]


MOBILE = (
    *("mobilenet_v2", "mobilenet_v3_large", "efficientnet_b0", "mnasnet1_0", "squeezenet1_1"),
    "regnet_y_800mf",
)
KINDS = {
    "cpu": Kind("fp32", (1, 8), (1, 96), 2_000, 0.2, 0.2, (*MOBILE, "vit_b_16:8", "main:96")),
    "gpu": Kind(
        "fp16",
        (1, 256),
        (1, 30, 4224),
        10_000,
        0.1,
        0,
        (
            *("sam", "segformer", "depth_anything", "vit_b_16:1", "swin_t:1", "convnext_tiny:1"),
            *("yolov8n:1,32", "upscaler", "resnet50", "resnet50:int8,256,1024,resident"),
            *("main:fp16,fp32,4224,resident", "detr", "yolov8n_nms"),
        ),
    ),
}
