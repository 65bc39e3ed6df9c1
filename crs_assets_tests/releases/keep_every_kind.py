"""Writes this release's kept home with every kind of asset, into `every_kind/`.

    python -m crs_assets_tests.releases.keep_every_kind NEW_FOLDER

The warehouse names that folder, so choose one that says nothing of your machine.
"""

import json
import os
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import numpy as np

from crs_assets.conversation.chat.replying import BlindPairs
from crs_assets.conversation.chat.transcript import Transcript, declare_chat
from crs_assets.pipelines import load_pipeline
from crs_assets_tests.releases import every_kind_studies as studies
from crs_assets_tests.releases.keep import _VIEWS, _if_worth_keeping
from crs_assets_tests.support import films, tmdb
from crs_assets_tests.support.gateway import scripted_gateway
from crs_assets_tests.support.workspace import Workspace

MESSAGE = f"I loved {films.title(0)}. Now I would like a comedy."
_AT_TMDB = {int(id): (name[:-7], f"{name[-5:-1]}-05-05") for id, name in films.TITLES.items()}


def keep(folder):
    folder.mkdir(parents=True)
    workspace = Workspace(folder)
    with scripted_gateway() as gateway, tmdb.serving_tmdb(_AT_TMDB) as server, _coarse_tagger():
        gateway.script = studies.scripted_answer
        os.environ.update(LITELLM_ENDPOINT=gateway.url, LITELLM_API_KEY="unused")
        os.environ.update(TMDB_API_KEY=tmdb.KEY, CRS_HOME=str(workspace.home.root))
        studies.write_studies(workspace, server.url)
        _run(workspace)
    home = workspace.home
    keys = sorted(str(path.relative_to(home.models)) for path in home.models.glob("*/pipelines/*/"))
    expected = {"address": gateway.url, "tables": _all_rows(workspace)}
    expected["recommended"] = {key: recommended(home, key) for key in keys}
    (folder / "expected.json").write_text(json.dumps(expected))
    archive = Path(__file__).with_name("every_kind") / f"{version('crs-assets')}.tar.xz"
    # The largest dictionary finds the copies of weights in pipelines and in the bundle.
    with tarfile.open(archive, "x:xz", preset=9) as kept:
        kept.add(folder, ".", filter=_if_worth_keeping)


def recommended(home, key):
    """The ids that a saved pipeline recommends. It also replies, which loads its generator."""
    pipeline = load_pipeline(home.models / key)
    pipeline.reply(MESSAGE)
    return [each.item_id for each in pipeline.recommend(MESSAGE)]


def _all_rows(workspace):
    lists = (f'(SELECT list(v) FROM {name} v) AS "{name}"' for name in workspace.column(_VIEWS))
    (tables,) = workspace.sql(f"SELECT {', '.join(lists)}")
    return {name: rows or [] for name, rows in tables.items()}


def _run(workspace):
    def crs(*arguments):
        result = workspace.crs(*arguments)
        assert result.status == 0, result.out + result.err

    workspace.run("--select", "pipelines", study="talk.yaml")
    _chat(workspace.home)
    for name in studies.STUDIES:
        workspace.run(study=f"{name}.yaml")
        if name == "talk":
            crs("leaderboard", "store", "talk.yaml", "kbrd", "-o", studies.RESULT)
    crs("bundle", "talk.yaml")
    crs("export", "joined.yaml")


def _chat(home):
    """Store a message, a blind vote and a rating."""
    pipelines = {k: load_pipeline(home.models / "talk/pipelines" / k) for k in ("neural", "bot")}
    pairs = BlindPairs(home, transcript := Transcript(home, "talk"))
    pairs.add_message(MESSAGE)
    pairs.answer(pipelines)
    pairs.vote(1, "left")
    transcript.rate(1, None, 1)
    declare_chat(home)


def _coarse_tagger():
    """Round the trained tagger's weights to 8 bits. Its 4 MB would otherwise not compress."""
    from crs_assets.text.wishes.network import TaggerNetwork

    exact = TaggerNetwork.arrays.fget

    def rounded(network):
        bits = {name: array.view(np.uint16) for name, array in exact(network).items()}
        return {name: ((each + 0x80) & 0xFF00).view(np.float16) for name, each in bits.items()}

    return patch.object(TaggerNetwork, "arrays", property(rounded))


if __name__ == "__main__":
    keep(Path(sys.argv[1]).resolve())
