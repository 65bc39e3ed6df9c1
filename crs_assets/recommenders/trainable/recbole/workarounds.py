"""All that RecBole 1.2.0 needs to run on today's libraries, and to leave the process as it was."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any
from unittest.mock import patch

import numpy as np

from crs_assets.errors import WrongSettings

_NAMES_THAT_NUMPY_DROPPED = {
    **dict.fromkeys(("float_", "float"), np.float64),
    **dict.fromkeys(("complex_", "complex"), np.complex128),
    **dict.fromkeys(("unicode_", "unicode", "str"), np.str_),
    "int": np.int64,
    "object": np.object_,
}
# RecBole checks few of its settings, so a wrong one surfaces as one of these deep inside it.
_SIGNS_OF_WRONG_SETTINGS = (
    *(ArithmeticError, AssertionError, AttributeError, LookupError),
    *(MemoryError, RuntimeError, TypeError, ValueError),
)


@contextmanager
def using_recbole(name: str) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        for each in _patches():
            stack.enter_context(each)
        try:
            yield
        except _SIGNS_OF_WRONG_SETTINGS as error:
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            raise WrongSettings(
                f"RecBole's {name} does not run with these settings on this data ({cause}). "
                f"Check `baselines.{name}`."
            ) from error


def _patches() -> Iterator[Any]:
    from scipy import sparse

    for name, kind in _NAMES_THAT_NUMPY_DROPPED.items():
        yield _numpy_name(name, kind)
    yield patch.object(sparse.dok_matrix, "_update", _update_entries, create=True)
    # Its configuration reads our command line, and hides all GPUs but one from later children.
    yield patch("recbole.config.Config._load_cmd_line", lambda config: {})
    yield patch("recbole.config.Config.compatibility_settings", lambda config: None)
    yield patch("recbole.config.Config._init_device", _init_device)
    # Its trainer would write event files into the current folder.
    yield patch("recbole.trainer.trainer.get_tensorboard", lambda logger: _NullWriter())
    # Importing one of its models would turn on a debugging mode of torch, and slow all training.
    yield patch("torch.autograd.set_detect_anomaly", lambda mode: None)
    yield patch.object(logging.getLogger(), "disabled", True)
    yield redirect_stdout(io.StringIO())


@contextmanager
def _numpy_name(name: str, kind: type) -> Iterator[None]:
    is_missing = name not in vars(np)
    vars(np).setdefault(name, kind)
    try:
        yield
    finally:
        if is_missing:
            del vars(np)[name]


def _update_entries(matrix: Any, entries: dict[tuple[int, int], float]) -> None:
    rows, columns = zip(*entries, strict=True)
    matrix[list(rows), list(columns)] = list(entries.values())


def _init_device(config: Any) -> None:
    import torch

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    config.final_config_dict |= {"single_spec": True, "local_rank": 0, "device": device}


class _NullWriter:
    def __getattr__(self, name: str) -> Any:
        return lambda *arguments, **keywords: None
