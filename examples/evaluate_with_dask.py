#!/usr/bin/env python3
"""Finds a model's accuracy on a folder of class folders, across the machines of a Dask cluster.

    examples/evaluate_with_dask.py photos/ --model resnet.onnx --preprocess config.json
    examples/evaluate_with_dask.py /shared/photos --scheduler tcp://SCHEDULER:8786

Each worker keeps one session. On a cluster, start one for each device, with the wheel installed and
the files at the same paths:

    CNN_DEVICE=0 dask worker tcp://SCHEDULER:8786 --nthreads 1

Without --scheduler, this starts such a worker for each device of this machine.
"""

import argparse
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster, get_worker

import cnn_cifar


def choose_device(index: int) -> None:
    os.environ["CNN_DEVICE"] = str(index)


def local_cluster() -> Any:
    usable = [device.index for device in cnn_cifar.devices() if device.precisions]
    client = Client(
        LocalCluster(n_workers=len(usable), threads_per_worker=1, dashboard_address=None)
    )
    for worker, index in zip(client.nthreads(), usable, strict=True):
        client.run(choose_device, index, workers=[worker])
    return client


def count_correct(files: list[Path], labels: list[int], model: cnn_cifar.Model) -> int:
    worker = get_worker()
    if not hasattr(worker, "session"):
        worker.session = cnn_cifar.Session(model, device=os.environ.get("CNN_DEVICE", ""))
    return int(np.sum(worker.session.classify(files, labels).classes == labels))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path, help="by default the bundled VGG-16")
    parser.add_argument("--preprocess", type=Path)
    parser.add_argument("--classes", type=Path)
    parser.add_argument("--scheduler", help="the address of a running cluster")
    parser.add_argument("--share", type=int, default=2000, help="pictures in one task")
    options = parser.parse_args()

    model = cnn_cifar.Model(options.model, preprocess=options.preprocess, classes=options.classes)
    files, labels = cnn_cifar.list_pictures(options.folder.absolute(), model)
    if not labels:
        parser.error(f"{options.folder} has no class folders")
    # Each task takes pictures of every class, and so can tell if they are in another order.
    count = math.ceil(len(files) / options.share)
    shares = [slice(first, None, count) for first in range(count)]
    with Client(options.scheduler) if options.scheduler else local_cluster() as client:
        everywhere = client.scatter(model, broadcast=True, hash=False)
        tasks = [
            client.submit(count_correct, files[each], labels[each], everywhere) for each in shares
        ]
        correct = sum(client.gather(tasks))
    print(f"Accuracy: {correct / len(files):.4f} ({correct} of {len(files)})")


if __name__ == "__main__":
    main()
