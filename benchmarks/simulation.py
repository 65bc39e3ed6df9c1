"""How many conversations the attribute user holds in a minute."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure, crs

_N_CASES = 200
_STUDY = f"""
name: talks
extends: redial_turns
pipelines: {{talk: {{recommender: hybrid, size: 10}}}}
simulation: {{user: attributes, rounds: 5, cases: {_N_CASES}}}
"""


def simulation(folder: Path) -> Iterator[Figure]:
    if not os.environ.get("CRS_SOURCES"):
        print("simulation: skipped, since CRS_SOURCES is not set")
        return
    (study := folder / "talks.yaml").write_text(_STUDY)
    crs("run", str(study), "--select", "cases,pipelines", CRS_HOME=str(folder))
    minutes = crs("run", str(study), "--select", "simulation", CRS_HOME=str(folder)).seconds / 60
    yield Figure(
        "simulated conversations of five rounds", _N_CASES / minutes, "a minute", at_least=20
    )
