"""The code locations: one for each study, under the study's name.

`crs ui` passes the files of other studies in variables named CRS_STUDY_<name>.
"""

import os
from functools import cache
from typing import Any

from crs_assets.defs.location import definitions_of
from crs_assets.study.loading import BUILT_IN

__all__ = ["definitions_of"]


@cache
def __getattr__(name: str) -> Any:
    reference = os.environ.get(f"CRS_STUDY_{name}") or (name if name in BUILT_IN else None)
    if reference is None:
        raise AttributeError(name)
    return definitions_of(reference)
