from dataclasses import dataclass, fields

from cnn_cifar import _core


@dataclass(frozen=True)
class Device:
    """An OpenCL device, as it describes itself."""

    index: int
    name: str
    kind: str
    platform: str
    driver: str
    compute_units: int
    memory_bytes: int
    precisions: list[str]


def describe(info: _core.DeviceInfo) -> Device:
    return Device(*(getattr(info, field.name) for field in fields(Device)))


def devices() -> list[Device]:
    """The devices of every platform that answers; empty where no driver is installed."""
    return [describe(info) for info in _core.list_devices()]
