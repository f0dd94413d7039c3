"""Unpacks the parts of PyTorch's wheels that a CPU build of the trainer needs, and their licences.

usage: unpack_libtorch.py DESTINATION WHEEL...
"""

import sys
from zipfile import ZipFile

NEEDED = (
    "torch/include/",
    "torch/lib/libc10.so",
    "torch/lib/libgomp",
    "torch/lib/libtorch.so",
    "torch/lib/libtorch_cpu.so",
    "nvidia/cu13/lib/libcudart",
    "nvidia/cu13/lib/libcupti",
)

for path in sys.argv[2:]:
    with ZipFile(path) as wheel:
        wanted = [name for name in wheel.namelist() if name.startswith(NEEDED) or ".dist-info/licenses/" in name]
        wheel.extractall(sys.argv[1], wanted)
