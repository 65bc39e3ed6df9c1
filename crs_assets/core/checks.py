"""Checks: steps that look for faults in an asset, and store what they find."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import wraps
from inspect import getdoc
from pathlib import Path
from typing import Any

from crs_assets.core.builder import Builder
from crs_assets.core.part_inputs import Gathered
from crs_assets.core.step import UNDIVIDED, Incomplete, Node, Step
from crs_assets.core.storage.formats import Encoded
from crs_assets.core.storage.home import Home


@dataclass(frozen=True)
class Finding:
    """The result of one check. The check passes if there are no offenders."""

    summary: str
    offenders: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return not self.offenders


class FindingsFile:
    """The format of a step's findings: a JSON file, with an entry for each check's name."""

    suffixes = (".json",)
    editable = ()
    signature = "findings"

    def folder(self, home: Home, study: str, asset: str) -> Path:
        return home.data / "files" / study / asset

    def encode(self, value: Mapping[str, Finding]) -> Encoded:
        return {".json": json.dumps({name: asdict(value[name]) for name in value}).encode()}

    def decode(self, files: Encoded) -> dict[str, Finding]:
        return {name: Finding(**fields) for name, fields in json.loads(files[".json"]).items()}


FINDINGS = FindingsFile()


@dataclass(frozen=True, eq=False, kw_only=True)
class Check(Step):
    """A step that runs one or more checks on an asset. Its value is a finding for each."""

    asset: Step
    find: Callable[..., Any]
    """The undecorated check function, which `build` wraps."""
    descriptions: Mapping[str, str]
    """A description of each of the step's checks, by the check's name."""
    is_error: bool
    """Whether Dagster shows a failed check as an error, and not as a warning."""

    @property
    def name(self) -> str:
        return f"check.{self.build.__name__}"


def findings_of(builder: Builder, node: Node) -> dict[str, Finding]:
    """Read the up-to-date findings of a check's part, even if the check has failed."""
    stamp = builder.fresh(*node) or builder.failed(*node)
    return dict(builder.read(*node, stamp)) if stamp and not stamp.skipped else {}


def check(
    asset: Step,
    *,
    is_error: bool = False,
    blocks: bool = False,
    descriptions: Mapping[str, str] | None = None,
    exists_in: Callable[[Any], object] | None = None,
) -> Callable[[Callable[..., Any]], Check]:
    """Make a check of a function, whose parameters say what it reads, as those of a step do.

    The function returns a `Finding`. With `descriptions`, it stands for several checks and returns
    a finding for each of those names. If a check that `blocks` fails, the run stops.
    """

    def declare(find: Callable[..., Any]) -> Check:
        @wraps(find)
        def build(**arguments: Any) -> dict[str, Finding] | Incomplete:
            found = find(**arguments)
            findings = found if descriptions else {find.__name__: found}
            failed = [finding.summary for finding in findings.values() if not finding.passed]
            return Incomplete(findings, " ".join(failed)) if blocks and failed else findings

        return Check(
            build,
            FINDINGS,
            asset.stage,
            UNDIVIDED,
            exists_in=exists_in or asset.parts,
            needs_cases=asset.needs_cases,
            is_asset=False,
            after=(Gathered(asset),),
            blocks=blocks,
            asset=asset,
            find=find,
            descriptions=descriptions or {find.__name__: getdoc(find) or ""},
            is_error=is_error or blocks,
        )

    return declare
