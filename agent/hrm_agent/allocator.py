"""Tells glibc which freed blocks to keep, since faulting them in again is slow."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def keep_freed(block_bytes: int, spare_bytes: int) -> None:
    """Blocks up to `block_bytes` are reused, with `spare_bytes` of room. Larger ones go back at once."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, block_bytes)
        mallopt(_M_TRIM_THRESHOLD, spare_bytes)
        mallopt(_M_TOP_PAD, spare_bytes)
