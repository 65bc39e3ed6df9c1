"""Process-wide settings for speed."""

import gc
import os
import sys


def configure_libraries() -> None:
    """Call before NumPy, torch or FAISS loads. A variable that the user has set is left alone."""
    # A thread that spins while it waits makes all else many times slower on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if sys.platform == "darwin":
        # The torch and FAISS wheels each bring an OpenMP runtime, and the second one aborts.
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")


def collect_garbage_rarely() -> None:
    """Parsing makes millions of short-lived objects; scanning for cycles would dominate."""
    gc.set_threshold(200_000, 20, 20)
