"""Times cnn_cifar and other engines on the same weights and images."""

import os

# Both libraries otherwise send usage reports over the network as soon as they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
