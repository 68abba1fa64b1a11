"""Times cnn_cifar and other engines on the same weights and images. Start at `table`."""

import os

CORES = len(os.sched_getaffinity(0))

# Both libraries otherwise send usage reports over the network as soon as they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
# PoCL would start a thread for every core of the machine, whatever `taskset` allows.
os.environ.update(POCL_MAX_PTHREAD_COUNT=str(CORES), POCL_CPU_MAX_CU_COUNT=str(CORES))
# NVIDIA's driver would otherwise drop one network's kernels to make room for another's.
os.environ.update(CUDA_CACHE_MAXSIZE=str(2**31 - 1))
