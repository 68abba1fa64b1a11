"""A user's script with a pool of workers: METHOD idle|busy WEIGHTS DESCRIPTION."""

import multiprocessing
import sys

import numpy as np

import cnn_cifar


def classify_colour(model: cnn_cifar.Model, channel: int) -> cnn_cifar.Results:
    image = np.zeros(model.input_shape, np.uint8)
    image[channel] = 255
    return cnn_cifar.Session(model, batch=16).classify(image)


if __name__ == "__main__":
    method, parent, weights, description = sys.argv[1:]
    model = cnn_cifar.Model(weights, description)
    if parent == "busy":
        classify_colour(model, 0)
    with multiprocessing.get_context(method).Pool(2) as pool:
        try:
            all_results = pool.starmap(classify_colour, [(model, channel) for channel in range(3)])
            print([int(results.classes[0]) for results in all_results])
        except cnn_cifar.DeviceError as error:
            print(error)
