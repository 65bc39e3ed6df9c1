"""The seven aspects that people labelled in CRSArena-Eval, for each of which there is a rubric."""

from pathlib import Path
from typing import Literal, NamedTuple

Level = Literal["reply", "conversation"]
Scale = tuple[int, int]
"""The lowest and the highest grade. A higher grade is a better one."""


class Aspect(NamedTuple):
    level: Level
    scale: Scale


ASPECTS = {
    "relevance": Aspect("reply", (0, 2)),
    "interestingness": Aspect("reply", (0, 2)),
    "understanding": Aspect("conversation", (0, 2)),
    "task_completion": Aspect("conversation", (0, 2)),
    "efficiency": Aspect("conversation", (0, 1)),
    "interest_arousal": Aspect("conversation", (0, 2)),
    "overall": Aspect("conversation", (0, 4)),
}


def aspect_named(written: str) -> str:
    """Turn CRSArena-Eval's own name for an aspect into ours."""
    return "overall" if written == "dialogue_overall" else written


def rubric_of(aspect: str) -> Path:
    return Path(__file__).with_name("rubrics") / f"{aspect}.yaml"
