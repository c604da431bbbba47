"""Settings of the C library's allocator, through which numpy gets its memory."""

import ctypes
import os
import platform

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_REUSED_BLOCK_BYTES = 16 << 20
"""Smaller blocks come from the heap. A larger one is mapped afresh, at a page fault each 4 kB."""
_KEPT_FREE_BYTES = 32 << 20


def tune_allocator() -> None:
    """Makes the threads that start later share a heap, unless the environment tunes glibc.

    glibc gives threads heaps of their own, each of which stays as large as it ever was. Our
    threads take turns at the interpreter, so that gains nothing and can double the memory.
    """
    is_tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_tuned:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, _REUSED_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE_BYTES)
