"""The checksum of a model file, as docs/model.md defines it."""

import zlib

from torch import Tensor

KEY = "cugat_checksum"


def checksum(metadata: dict[str, str], tensors: dict[str, Tensor]) -> str:
    total = 0
    for key in sorted(metadata):
        if key.startswith("cugat_") and key != KEY:
            total = zlib.crc32(metadata[key].encode(), total)
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].float().numpy().tobytes(), total)
    return str(total)
