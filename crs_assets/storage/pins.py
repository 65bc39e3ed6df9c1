"""The published files that studies can name, each pinned to a commit and a checksum."""

import os
from dataclasses import dataclass

_GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Pin:
    remote: str
    """The repository, the commit and the path."""
    sha256: str | None = None
    git_blob: str | None = None
    """Git's id of the download, for a file whose SHA-256 is not known."""
    member: str | None = None
    """The file's name inside the download, if that is a zip file."""
    parses_to: str | None = None
    """A hash of what the file says, where copies of it differ in their bytes."""

    @property
    def url(self) -> str:
        return f"{_GITHUB}/{self.remote}"

    @property
    def download_url(self) -> str:
        return f"{(os.environ.get('CRS_MIRROR') or _GITHUB).rstrip('/')}/{self.remote}"


def _in_redial_zip(member: str, parses_to: str) -> Pin:
    return Pin(
        "ReDialData/website/27ae7ac0c212af62ca6b873cd5f08a469eda411e/redial_dataset.zip",
        git_blob="ea92d9c739ea95537fa6a193ae863ac86df62f63",
        member=member,
        parses_to=parses_to,
    )


_ARCHIVE = "infobip/crs-performance/4e97d1f17e16a5341c8217be495eb88f952752c0"
_ARCHIVE_SUMS = {
    "data/output/evaluation_results_20260226_131313.parquet": (
        "2f09474e363c4d9210609ae4e76e63021acc1738f50decfe4afd73e1746ca212"
    ),
    "data/output/evaluation_results_20260226_153912.parquet": (
        "f3caafc87658ee01beb9e0bed275a738a230ca354ffc11e20018d9889a31db15"
    ),
    "data/output/evaluation_results_20260601_151356.parquet": (
        "73ce143833f801ff1c4cf9908b8040f00e1fbfe9c6ef634c07a3754a061d1353"
    ),
    "data/output/evaluation_results_rq3_20260604_082433.parquet": (
        "79aef1a9829011958b0d912d04dd052e370699a8ae16556929cc7ad8fce2eee6"
    ),
    "data/output/evaluation_results_rq3_20260604_090002.parquet": (
        "aa5c6bfd516b56220cecd156bbe334eb4059752bf5b022c842a1eebc2d187bd9"
    ),
    "data/output/stability_results_20260602_155232.parquet": (
        "b57300e069b16d413e1be53c39426fe0fe7932e09498b3ca8cadf073f158a076"
    ),
    "data/output/stability_results_20260602_231143.parquet": (
        "1c0861a3eb01785e83ebb156f585f35e45cd668db99b450381812f380abe2ac4"
    ),
    "data/processed/movies_metadata_tmdb.csv": (
        "e381255d4183789ca850376e55f47ad8992207f7ab885df78e2b4a46117fb8dd"
    ),
    "data/processed/test_prompt_examples_c0_r10.jsonl": (
        "178a979eade0769e102fcff0c5edeed8c60aee77c6b2213f09767e7e87baba1e"
    ),
    "data/processed/test_prompt_templates.jsonl": (
        "47ff1e15ea01628379143d9e78fd501843ba57f61cd70c746e45362d55953f31"
    ),
    "data/processed/test_prompt_templates_zero_shot.jsonl": (
        "1bd32e648d5edcad6595d241df374bae12f83779ae6dc753b717bd4b295e228c"
    ),
    "data/recbole/redial/evaluation_targets.json": (
        "85f4a0901be02b3315f8f2ffeb6655f8ec826b1f05f9dc5055b07d72ff527b49"
    ),
    "data/recbole/redial/redial.train.inter": (
        "dcacb115df1a0ab7c3d8ac7025d146b7b79c38632c804583ae8eb3a1c23ddd67"
    ),
}

PINS = {
    "redial/movies_with_mentions.csv": _in_redial_zip(
        "movies_with_mentions.csv",
        "27874426d0f44340752d0adff766dfcd1950dc4f3b51557a4f21012b0d892635",
    ),
    "redial/test_data.jsonl": _in_redial_zip(
        "test_data.jsonl", "112caa50632f3589489c555fd9a6f39b3eeb810d5a805a56f69746fcab8ef8e6"
    ),
    **{
        f"crs-performance/{path}": Pin(f"{_ARCHIVE}/{path}", sha256)
        for path, sha256 in _ARCHIVE_SUMS.items()
    },
}
