"""`crs recommend` and `crs chat` talk to a pipeline, in the shell or on a page."""

import json
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from threading import Event

from crs_assets.cli.serving import interrupt_on_signals, require_free
from crs_assets.conversation.chat.transcript import declare_chat
from crs_assets.conversation.pipeline.pipeline import Pipeline
from crs_assets.conversation.pipeline.policy import Action
from crs_assets.conversation.pipeline.saved import SETTINGS, read_manifest
from crs_assets.conversation.pipeline.steps import pipelines
from crs_assets.conversation.study import ConversationStudy, with_pipeline_of
from crs_assets.core.printing import console, printable
from crs_assets.core.storage import warehouse
from crs_assets.core.storage.home import Home
from crs_assets.errors import InputError, missing_extra, suggestion
from crs_assets.library.running import build_parts
from crs_assets.llm.ledger import declare_ledger
from crs_assets.pipelines import load_pipeline
from crs_assets.runs.graph import builder_of
from crs_assets.study.loading import load_study


def recommend_command(
    study: str, message: str, key: str | None, recommender: str | None, size: int | None, style: str
) -> None:
    if not message.strip():
        raise InputError("MESSAGE is empty. Say what you liked, or what you are after.")
    (pipeline,) = _pipelines(study, [key] if key else [], recommender, only_first=True)[1].values()
    pipeline = pipeline.with_arguments(size=size) if size else pipeline
    turns = (turn for turn in pipeline.stream(message) if not turn.is_preview)
    turn = next(turns)  # A list needs no generator's words.
    if not (offered := turn.recommendations):
        *_, turn = turn, *turns
        has_a_ranking = turn.action == Action.TALK and pipeline.arguments
        offered = pipeline.recommend(message) if has_a_ranking else []
    if style == "json":
        rows = [{"rank": rank, **asdict(each)} for rank, each in enumerate(offered, 1)]
        print(json.dumps(rows, ensure_ascii=False))
    for rank, each in enumerate(offered if style == "table" else (), 1):
        console().print(f"{rank:>2}. {printable(each.title)}", style="bold")
        if each.reason:
            console().print(f"    {printable(each.reason)}")
    for note in filter(None, [*turn.text.splitlines(), pipeline.notice]):
        console(stderr=True).print(printable(note), style="yellow")


def chat_command(
    study: str,
    keys: Sequence[str],
    recommender: str | None,
    host: str,
    port: int,
    debug: bool,
    side_by_side: bool,
) -> None:
    if not find_spec("gradio"):
        raise missing_extra("The chat page", "chat")
    if debug and side_by_side:
        raise InputError("--debug would show whose replies they are. Leave it out.")
    require_free(host, port)
    name, loaded = _pipelines(study, keys, recommender, only_first=False)
    if side_by_side and len(loaded) < 2:
        raise InputError("--side-by-side takes at least two of a study's `pipelines`.")
    from crs_assets.conversation.chat.page import ChatPage, SideBySidePage, serve

    declare_chat(home := Home.from_environment())
    declare_ledger(home)
    for note in warehouse.publish(home):
        console(stderr=True).print(note)
    for pipeline in loaded.values():
        pipeline.warm_up()
    interrupt_on_signals()
    page = (
        SideBySidePage(name, loaded, home) if side_by_side else ChatPage(name, loaded, home, debug)
    )
    serve(page.blocks(), host, port)
    print(f"The chat is at http://{host}:{port}. Stop it with Ctrl-C.", flush=True)
    with suppress(KeyboardInterrupt):
        Event().wait()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _pipelines(
    reference: str, keys: Sequence[str], recommender: str | None, only_first: bool
) -> tuple[str, dict[str, Pipeline]]:
    """The study's name, and the chosen pipelines. What they lack is built first."""
    is_saved = (Path(reference) / SETTINGS[1:]).is_file()
    if sum(map(bool, (is_saved, keys, recommender))) > 1:
        raise InputError("Give only one of a saved pipeline, --pipeline and --recommender.")
    if is_saved:
        folder = Path(reference).resolve()
        return read_manifest(folder, True).study, {folder.name: load_pipeline(folder)}
    study = ConversationStudy.of(load_study(reference))
    study = study if study.pipelines and not recommender else with_pipeline_of(study, recommender)
    for key in (key for key in keys if key not in study.pipelines):
        raise InputError(f"--pipeline: '{key}' is not known. {suggestion(key, study.pipelines)}")
    keys = keys or list(study.pipelines)[: 1 if only_first else None]
    builder = builder_of(study, Home.from_environment())
    stale = [(pipelines, (each,)) for each in keys if not builder.fresh(pipelines, (each,))]
    if stale:
        build_parts(builder, stale)
    return study.name, {k: load_pipeline(builder.store(pipelines).path((k,), "")) for k in keys}
