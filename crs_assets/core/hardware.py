"""The machine's cores, memory and disk: settings for speed, and what to do when room runs out."""

import atexit
import gc
import os
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from crs_assets.core.progress import Progress
from crs_assets.errors import CrsError, InputError, WrongSettings

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def configure_libraries() -> None:
    """Set the environment's defaults for NumPy, torch, transformers and FAISS.

    Call it before they load. A variable that the user has set is left alone.
    """
    # A thread that spins while it waits makes all else many times slower on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # On a GPU, transformers would download compiled code of no fixed revision, and fail offline.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    if (os.cpu_count() or 1) <= 2:
        # Tables here are small, so handing them between threads costs more than a second gains.
        os.environ.setdefault("POLARS_MAX_THREADS", "1")
    if sys.platform == "darwin":
        # The torch and FAISS wheels each bring an OpenMP runtime, and the second one aborts.
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")


def collect_garbage_rarely() -> None:
    """Scan for cycles less often, since parsing makes millions of short-lived objects."""
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)  # The last scans would only delay the exit.


def require_memory(n_bytes: int, purpose: str, cure: str) -> None:
    """Refuse work that would not fit in memory, since the system would kill it without a word."""
    if n_bytes > (free := free_memory()):
        raise InputError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"is free. {cure}"
        )


def free_memory() -> int:
    import psutil

    free = [psutil.virtual_memory().available]
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free.append(int(Path(limit).read_text()) - psutil.Process().memory_info().rss)
    return min(free)


def free_gpu_memory() -> None:
    """Free the GPU memory of models that nothing refers to, for the next model or a server."""
    import torch

    gc.collect()
    if torch.cuda.is_initialized():
        # cuBLAS keeps its scratch space, and with it the whole block from which that was cut.
        torch._C._cuda_clearCublasWorkspaces()
    torch.cuda.empty_cache()


Value = TypeVar("Value")
_PATIENCE = 60
"""How long to wait for disk space to save a trained model, as a multiple of its training time."""
_SECONDS_BETWEEN_TRIES = 2.0
_NO_SPACE = re.compile(
    "No space left on device|Disk quota exceeded|Errno 27|database or disk is full"
)
_NO_MEMORY = re.compile(
    "^MemoryError|Cannot allocate memory|can't allocate memory|Unable to allocate|bad_alloc"
    "|can't start new thread|failed to map segment|Out of Memory Error",
    re.MULTILINE,
)
_NO_GPU_MEMORY = re.compile(
    "CUDA out of memory|CUDA error: out of memory|(CUBLAS|CUDNN|CUSPARSE)_STATUS_ALLOC_FAILED"
    "|MPS backend out of memory"
)


class OutOfRoom(CrsError):
    """The disk or the memory is used up, so no other part can be made either."""


def when_there_is_room(write: Callable[[], Value], started: float, progress: Progress) -> Value:
    """Call `write`, retrying while the disk is full. A longer training earns a longer wait."""
    deadline = time.monotonic() + _PATIENCE * (time.monotonic() - started)
    while True:
        try:
            return write()
        except Exception as error:
            if not _NO_SPACE.search("".join(traceback.format_exception(error))):
                raise
            if (seconds_left := deadline - time.monotonic()) <= 0:
                raise out_of_room(error) or error from None
            left = f"The trained model waits for {seconds_left / 60:.0f} more minutes"
            progress(0, 1, f"saved, as the disk is full ({error}). Free some space. {left}")
        time.sleep(min(_SECONDS_BETWEEN_TRIES, seconds_left))


def with_gpu_memory_explained(train: Callable[[], Value], name: str, cure: str) -> Value:
    """Call `train`, and turn a lack of GPU memory into an error that gives the cure."""
    message = (
        f"The GPU ran out of memory while training {name}. {cure} To train on the CPU, start "
        'the command with CUDA_VISIBLE_DEVICES="".'
    )
    return unless_the_gpu_is_full(train, WrongSettings(message))


def unless_the_gpu_is_full(work: Callable[[], Value], if_full: CrsError) -> Value:
    """Call `work`, and raise `if_full` if the GPU's memory runs out.

    A run keeps its errors, and a traceback would keep the model on the GPU. So the new error is
    raised outside `except`, which a context manager could not do.
    """
    try:
        return work()
    except Exception as error:
        if not any(_NO_GPU_MEMORY.search(str(each)) for each in _chain_of(error)):
            if isinstance(error, CrsError):  # Its frames are never shown.
                for each in _chain_of(error):
                    traceback.clear_frames(each.__traceback__)
            raise
    raise if_full


def _chain_of(error: BaseException | None) -> Iterator[BaseException]:
    """Give an error and those that led to it, since a library's error may have been wrapped."""
    while error:
        yield error
        error = error.__context__


@contextmanager
def system_errors_explained() -> Iterator[None]:
    """Raise a full disk, a lack of memory or another error of the system as a `CrsError`."""
    try:
        yield
    except Exception as error:
        if exhausted := out_of_room(error):
            raise exhausted from None
        if isinstance(error, OSError):
            raise CrsError(f"{error}. What was finished is kept.") from error
        raise


def out_of_room(error: BaseException | str) -> OutOfRoom | None:
    """Turn an error or traceback about a full disk or memory into `OutOfRoom`, or return None."""
    if isinstance(error, CrsError):
        return error if isinstance(error, OutOfRoom) else None
    text = error if isinstance(error, str) else "".join(traceback.format_exception(error))
    if _NO_SPACE.search(text):
        return OutOfRoom(
            "The disk is full, or a quota is reached. What was finished is kept. Free some space, "
            "as with `crs clean`, and run this again."
        )
    if _NO_MEMORY.search(text):
        return OutOfRoom(
            "The memory ran out. What was finished is kept. Raise any cap, such as `ulimit -v`, "
            "and run this again."
        )
    return None
