"""The two Gradio pages: a chat with one pipeline, and a blind choice between two replies.

A browser tab keeps only the id of its conversation, and what its form is set to.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, get_args

import gradio as gr

from crs_assets.conversation.chat import fragments
from crs_assets.conversation.chat.replying import (
    SIDES,
    VIEW_NUMBERS,
    BlindPairs,
    Replier,
    explained,
)
from crs_assets.conversation.chat.transcript import Transcript
from crs_assets.conversation.pipeline.interfaces import Turn
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.pipeline import Pipeline, knowledge_of
from crs_assets.conversation.section import Arguments, Strategy
from crs_assets.core.storage.home import Home
from crs_assets.errors import CrsError

QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "undocumented"}
EVERY_TIME = QUIET | {"trigger_mode": "multiple"}
RANDOM_ID = (
    "[...crypto.getRandomValues(new Uint8Array(16))]"
    ".map((byte) => byte.toString(16).padStart(2, '0')).join('')"
)
_MOST_AT_ONCE = 32


def serve(blocks: Any, host: str, port: int) -> None:
    """Start the server, and return once the page is up."""
    fonts = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    blocks.queue(default_concurrency_limit=_MOST_AT_ONCE).launch(
        server_name=host,
        server_port=port,
        theme=gr.themes.Default(primary_hue="indigo", **fonts),
        css_paths=fragments.TEMPLATES / "chat.css",
        footer_links=[],
        max_file_size=1,
        prevent_thread_lock=True,
        quiet=True,
        **dict.fromkeys(("share", "ssr_mode", "enable_monitoring", "run_history"), False),
    )


def _keep_listening_after(*triggers: Any) -> None:
    """After each of these, send empty events until one has come back.

    Gradio's server ends its stream of results when no event is open. The result of an event that is
    sent at that very moment is not fetched until a further event opens the next stream.
    """
    timer = gr.Timer(1, active=False)

    def set_timer(is_active: str) -> dict[str, Any]:
        script = f"() => ({{ __type__: 'update', active: {is_active} }})"
        return {"fn": None, "outputs": timer, "js": script, **EVERY_TIME}

    gr.on(list(triggers), **set_timer("window.hasSentSinceTick = true"))
    tick = timer.tick(lambda: None, js="() => { window.hasSentSinceTick = false; }", **EVERY_TIME)
    tick.success(**set_timer("window.hasSentSinceTick"))
    tick.failure(**set_timer("false"))


@dataclass(frozen=True)
class _Page:
    """The base of both chat pages: the conversation, the box for a message, and the ratings."""

    study: str
    pipelines: Mapping[str, Pipeline]
    home: Home
    _replier: Replier = field(default_factory=Replier, kw_only=True)

    @property
    def _first(self) -> Pipeline:
        return next(iter(self.pipelines.values()))

    @property
    def _knowledge(self) -> Knowledge:
        return knowledge_of(self._first)

    def _top(self, is_blind: bool) -> tuple[Any, Any, Any]:
        """Lay out the top of the page, and return the hidden id, the conversation and the box."""
        id = gr.Textbox(visible=False)
        gr.HTML(fragments.introduction(self.study, self._knowledge, is_blind), elem_id="about")
        said = gr.HTML(elem_id="said", js_on_load=fragments.script("newest", "conversation"))
        box = gr.HTML(fragments.box(), elem_id="box", js_on_load=fragments.script("box"))
        return id, said, box

    def _rate(self, id: str, event: gr.EventData) -> None:
        transcript = Transcript(self.home, self.study, id)
        rating = max(-1, min(1, int(event.rating)))
        try:
            transcript.rate(int(event.index), event.item or None, rating)
        except (CrsError, OSError) as error:
            gr.Warning(escape(str(error)))


@dataclass(frozen=True)
class ChatPage(_Page):
    """The page on which a person talks to one pipeline, and can inspect its modules."""

    starts_in_debug: bool

    def blocks(self) -> Any:
        keys, first = list(self.pipelines), self._first
        with gr.Blocks(title=f"{self.study}: chat", analytics_enabled=False) as page:
            id, said, box = self._top(is_blind=False)
            form_is_for = gr.Textbox(keys[0], visible=False)
            with gr.Row(equal_height=True):
                chosen = gr.Dropdown(
                    keys, value=keys[0], label="Pipeline", container=False, scale=3
                )
                debug = gr.Checkbox(self.starts_in_debug, label="Debug", container=False)
                anew = gr.Button("New conversation")
            gr.Markdown(f"<small>Messages and ratings are stored. {first.notice or ''}</small>")
            with gr.Column(visible=self.starts_in_debug) as inspector:
                empty, script = fragments.timeline(Turn()), fragments.script("newest")
                timeline = gr.HTML(empty, elem_id="timeline", js_on_load=script)
                with gr.Column(visible=bool(first.arguments)) as form:
                    fields = argument_fields(values_of(first))
            shown, settings = [said, timeline], [id, chosen, *fields]
            stored = f"sessionStorage['{self.study}']"
            answering = gr.on(
                [box.submit, said.submit], self._answer, settings, shown, **EVERY_TIME
            )
            page.load(self._open, id, [id, *shown], js=f"() => {stored} ??= {RANDOM_ID}", **QUIET)
            start = {"js": f"() => {stored} = {RANDOM_ID}", "cancels": answering}
            anew.click(self._open, id, [id, *shown], **start, **QUIET)
            said.click(self._rate, id, **EVERY_TIME)
            arguments, kept = [form_is_for, form, *fields], f"sessionStorage['{self.study} form']"
            restoring = {"js": f"() => {kept} ?? ''", **QUIET}
            page.load(self._restored, form_is_for, [chosen, debug, *arguments], **restoring)
            keep = f"(...values) => {{ {kept} = JSON.stringify(values); }}"
            keeping = {"fn": None, "inputs": [form_is_for, debug, *fields], "js": keep}
            gr.on([each.change for each in (debug, *fields)], **keeping, **EVERY_TIME)
            choosing = chosen.change(self._values_of, [chosen, form_is_for], arguments, **QUIET)
            choosing.then(**keeping, **QUIET)
            debug.change(lambda is_on: gr.update(visible=is_on), debug, inspector, **QUIET)
            _keep_listening_after(
                page.load, box.submit, said.submit, anew.click, chosen.change, debug.change
            )
        return page

    def _values_of(self, key: str, form_is_for: str) -> Any:
        """Fill the form with a newly chosen pipeline's own arguments."""
        return gr.skip() if key == form_is_for else self._form(key)

    def _restored(self, kept: str) -> Any:
        """Set the form as the tab has kept it, unless the server no longer has that pipeline."""
        key, is_debugging, *values = json.loads(kept or "[null, null]")
        if key not in self.pipelines or len(values) != len(Arguments.model_fields):
            return gr.skip()
        return [key, is_debugging, *self._form(key, values)]

    def _form(self, key: str, values: Sequence[Any] = ()) -> list[Any]:
        pipeline = self.pipelines[key]
        shown = gr.update(visible=bool(pipeline.arguments))
        return [key, shown, *(values or values_of(pipeline).values())]

    def _open(self, id: str) -> Iterator[list[str]]:
        transcript = Transcript(self.home, self.study, id)

        def shown(growing: Turn | None) -> list[str]:
            number = next(VIEW_NUMBERS)  # First, so that the view is at least as new as that.
            said = fragments.conversation(transcript, self._knowledge, growing)
            return [id, *fragments.numbered(transcript, number, said, fragments.timeline(Turn()))]

        if self._replier.is_busy(transcript):
            yield shown(Turn())
            self._replier.wait_for(transcript)
        yield shown(None)

    def _answer(self, event: gr.EventData, id: str, key: str, *values: Any) -> Iterator[Any]:
        transcript = Transcript(self.home, self.study, id)
        replying = self._replier.replying(
            transcript, event.text, key, lambda: with_values(self.pipelines[key], values)
        )
        for turn, is_stored, failure, number in replying:
            growing = None if is_stored or failure else turn
            said = fragments.conversation(transcript, self._knowledge, growing, failure)
            yield fragments.numbered(transcript, number, said, fragments.timeline(turn))


_NO_STRATEGY = "none"
_UNSET = {"candidates": 0, "strategy": _NO_STRATEGY}
"""The values that stand for None in the form, whose fields cannot be empty."""


def values_of(pipeline: Pipeline) -> dict[str, Any]:
    arguments = pipeline.arguments or dict(Arguments())
    return arguments | {name: value for name, value in _UNSET.items() if arguments[name] is None}


def with_values(pipeline: Pipeline, values: Sequence[Any]) -> Pipeline:
    given = dict(zip(Arguments.model_fields, values, strict=True))
    given |= {name: None for name, value in _UNSET.items() if given[name] == value}
    return pipeline.with_arguments(**given) if pipeline.arguments else pipeline


def argument_fields(values: dict[str, Any]) -> list[Any]:
    """Make the form's fields, in the order of `Arguments`."""

    def number(name: str, info: str, **options: Any) -> Any:
        return gr.Number(values[name], label=name, info=info, **{"precision": 0} | options)

    with gr.Row():
        with gr.Column():
            gr.Markdown("**Understanding**")
            understanding = number("unstated_attitude", "Of a title named without an opinion")
        with gr.Column():
            gr.Markdown("**Recommender**")
            size = number("size", "How many are shown")
            about = "The size of the pool, or the number of hints. 0 is the study's"
            candidates = number("candidates", about)
            heeds_genres = gr.Checkbox(values["heeds_genres"], label="heeds_genres")
        with gr.Column():
            gr.Markdown("**Generator**")
            strategies = [_NO_STRATEGY, *get_args(Strategy)]
            strategy = gr.Dropdown(strategies, value=values["strategy"], label="strategy")
            temperature = number("temperature", "For a language model", precision=None, step=0.1)
            max_tokens = number("max_tokens", "For a language model")
    return [understanding, size, candidates, heeds_genres, strategy, temperature, max_tokens]


@dataclass(frozen=True)
class SideBySidePage(_Page):
    """The page on which a person chooses between the replies of two unnamed pipelines.

    Both replies appear at once and complete, so that speed does not give a pipeline away.
    """

    def blocks(self) -> Any:
        notice = self._first.notice or ""
        with gr.Blocks(title=f"{self.study}: side by side", analytics_enabled=False) as page:
            id, said, box = self._top(is_blind=True)
            anew = gr.Button("New conversation")
            gr.Markdown(f"<small>Messages, votes and ratings are stored. {notice}</small>")
            stored = f"sessionStorage['{self.study} side by side']"
            answering = gr.on([box.submit, said.submit], self._answer, id, said, **EVERY_TIME)
            page.load(self._open, id, [id, said], js=f"() => {stored} ??= {RANDOM_ID}", **QUIET)
            start = {"js": f"() => {stored} = {RANDOM_ID}", "cancels": answering}
            anew.click(self._open, id, [id, said], **start, **QUIET)
            said.click(self._rate, id, **EVERY_TIME)
            _keep_listening_after(page.load, box.submit, said.submit, anew.click)
        return page

    def _pairs(self, id: str) -> BlindPairs:
        return BlindPairs(self.home, Transcript(self.home, self.study, id))

    def _shown(self, pairs: BlindPairs, failure: str | None = None, is_busy: bool = False) -> str:
        number = next(VIEW_NUMBERS)  # First, so that the view is at least as new as that.
        replies = [pair[f"{side}_reply"] for side in SIDES] if (pair := pairs.open) else []
        growing, replies = (Turn(), []) if is_busy else (None, replies)
        said = fragments.conversation(pairs.transcript, self._knowledge, growing, failure, replies)
        return fragments.numbered(pairs.transcript, number, said)[0]

    def _open(self, id: str) -> tuple[str, str]:
        self._replier.wait_for((pairs := self._pairs(id)).transcript)
        return id, self._shown(pairs)

    def _answer(self, event: gr.EventData, id: str) -> Iterator[str]:
        """Handle a vote or a new message. An event with neither retries the last message."""
        pairs, choice = self._pairs(id), getattr(event, "choice", None)
        lock = self._replier.lock_of(pairs.transcript)
        try:
            with lock:
                if choice:
                    pairs.vote(int(event.index), choice)
                elif event.text is not None:
                    pairs.add_message(event.text)
            if not choice:
                yield self._shown(pairs, is_busy=True)
                with lock:
                    pairs.answer(self.pipelines)
            yield self._shown(pairs)
        except OSError as error:
            yield self._shown(pairs, explained(error))
