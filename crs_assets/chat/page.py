"""The Gradio page. All that belongs to one person is in that browser tab's own state."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, get_args

import gradio as gr

from crs_assets.chat import fragments
from crs_assets.chat.transcript import Transcript
from crs_assets.errors import CrsError, Skipped
from crs_assets.pipelines import Pipeline, Turn
from crs_assets.pipelines.messages import LONGEST_MESSAGE
from crs_assets.storage.home import Home
from crs_assets.study.pipelines import Arguments, Strategy

_MOST_AT_ONCE = 32
_QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "undocumented"}
_NO_STRATEGY = "none"


@dataclass(frozen=True)
class ChatPage:
    study: str
    pipelines: Mapping[str, Pipeline]
    home: Home
    starts_in_debug: bool

    def serve(self, host: str, port: int) -> None:
        """Start the server, and return once the page is up."""
        fonts = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
        self._blocks().queue(default_concurrency_limit=_MOST_AT_ONCE).launch(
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

    def _blocks(self) -> Any:
        keys = list(self.pipelines)
        with gr.Blocks(title=f"{self.study}: chat", analytics_enabled=False) as page:
            state = gr.State(lambda: Transcript(self.home, self.study))
            gr.Markdown(f"## {self.study}")
            with gr.Row(equal_height=True):
                chosen = gr.Dropdown(keys, value=keys[0], label="Pipeline", scale=3)
                debug = gr.Checkbox(self.starts_in_debug, label="Debug")
                anew = gr.Button("New conversation")
            said, box, cards = self._conversation()
            with gr.Column(visible=self.starts_in_debug) as inspector:
                timeline = gr.HTML(fragments.timeline(Turn()), elem_id="timeline", js_on_load=None)
                fields = _argument_fields(self._arguments(keys[0]))
            shown = [said, cards, timeline, box]
            answering = box.submit(
                self._answer, [state, said, box, chosen, *fields], shown, **_QUIET
            )
            for listen in (anew.click, said.clear):
                listen(self._start_anew, None, [state, *shown[:3]], cancels=answering, **_QUIET)
            chosen.change(lambda key: [*self._arguments(key).values()], chosen, fields, **_QUIET)
            debug.change(lambda is_on: gr.update(visible=is_on), debug, inspector, **_QUIET)
            said.like(_rate_reply, state, trigger_mode="multiple", **_QUIET)
            cards.click(_rate_card, state, trigger_mode="multiple", **_QUIET)
        return page

    def _conversation(self) -> tuple[Any, Any, Any]:
        notice = next(iter(self.pipelines.values())).notice or ""
        with gr.Row():
            with gr.Column(scale=3):
                said = gr.Chatbot(
                    placeholder="Say what you are in the mood for, or name something you liked.",
                    **{"height": 440, "elem_id": "said", "buttons": [], "latex_delimiters": []},
                    show_label=False,
                    render_markdown=False,
                )
                box = gr.Textbox(
                    label="Your message",
                    show_label=False,
                    placeholder="Your message",
                    max_length=LONGEST_MESSAGE,
                    submit_btn=True,
                    autofocus=True,
                )
                gr.Markdown(f"<small>Messages and ratings are stored. {notice}</small>")
            with gr.Column(scale=2):
                script = (fragments.TEMPLATES / "cards.js").read_text()
                cards = gr.HTML(fragments.cards(Turn(), None), elem_id="cards", js_on_load=script)
        return said, box, cards

    def _arguments(self, key: str) -> dict[str, Any]:
        """Return a pipeline's arguments as the form shows them, whose fields cannot be empty."""
        own = self.pipelines[key].arguments
        return own | {
            "candidates": own["candidates"] or 0,
            "strategy": own["strategy"] or _NO_STRATEGY,
        }

    def _start_anew(self) -> tuple[Any, ...]:
        empty = fragments.cards(Turn(), None), fragments.timeline(Turn())
        return Transcript(self.home, self.study), [], *empty

    def _answer(
        self, transcript: Transcript, shown: list[Any], text: str, key: str, *values: Any
    ) -> Iterator[Any]:
        if not text.strip():
            yield gr.skip()
            return
        given = dict(zip(Arguments.model_fields, values, strict=True))
        unset = {"candidates": 0, "strategy": _NO_STRATEGY}
        given |= {name: None for name, value in unset.items() if given[name] == value}
        try:
            if shown and not transcript.messages:
                raise CrsError("The server was restarted. Press New conversation to go on.")
            pipeline = self.pipelines[key].with_arguments(**given)
            yield from _streamed(transcript, text, key, pipeline)
        except (CrsError, Skipped, OSError) as error:
            raise gr.Error(escape(str(error)), duration=15, print_exception=False) from None


def _streamed(transcript: Transcript, text: str, key: str, pipeline: Pipeline) -> Iterator[Any]:
    turns = pipeline.stream([*transcript.messages, {"role": "user", "content": text}])
    turn = next(turns)  # Until this has come, the message stays in its box.
    transcript.add_message(text)
    problem: str | None = "The reply was broken off."
    try:
        yield *_shown(transcript.messages, turn), ""
        for turn in turns:
            yield *_shown(transcript.messages, turn), gr.skip()
        problem = None
    except (CrsError, Skipped, OSError) as error:
        problem = str(error)
    finally:
        transcript.add_reply(turn, key, pipeline.arguments, problem)
    yield *_shown(transcript.messages[:-1], turn, len(transcript.messages) - 1), gr.skip()
    if problem:
        raise CrsError(problem)


def _shown(earlier: list[dict[str, Any]], turn: Turn, index: int | None = None) -> tuple[Any, ...]:
    """Render the chat, cards and timeline. Even without Markdown, Gradio reads text as HTML."""
    said = [
        {"role": m["role"], "content": escape(m["content"] or "…")}
        for m in [*earlier, turn.message]
    ]
    return said, fragments.cards(turn, index), fragments.timeline(turn)


def _rate_reply(transcript: Transcript, event: gr.LikeData) -> None:
    index = event.index if isinstance(event.index, int) else event.index[0]
    _rate(transcript, index, None, 0 if event.liked == "" else 1 if event.liked else -1)


def _rate_card(transcript: Transcript, event: gr.EventData) -> None:
    _rate(transcript, int(event.index), str(event.item), max(-1, min(1, int(event.rating))))


def _rate(transcript: Transcript, index: int, item: str | None, rating: int) -> None:
    try:
        transcript.rate(index, item, rating)
    except CrsError as error:
        gr.Warning(str(error))


def _argument_fields(values: dict[str, Any]) -> list[Any]:
    """Make the form's fields, in the order of `Arguments`."""

    def number(name: str, info: str, **options: Any) -> Any:
        return gr.Number(values[name], label=name, info=info, **{"precision": 0} | options)

    with gr.Row():
        with gr.Column():
            gr.Markdown("**Linker**")
            linker = [number("unstated_attitude", "For rules: of a title named without an opinion")]
        with gr.Column():
            gr.Markdown("**Recommender**")
            recommender = [
                number("size", "How many are shown"),
                number("candidates", "The size of the pool, or CRAG's K. 0 is the study's"),
                gr.Checkbox(values["heeds_genres"], label="heeds_genres"),
            ]
        with gr.Column():
            gr.Markdown("**Generator**")
            strategies = [_NO_STRATEGY, *get_args(Strategy)]
            generator = [
                gr.Dropdown(strategies, value=values["strategy"], label="strategy"),
                number("temperature", "For a language model", precision=None, step=0.1),
                number("max_tokens", "For a language model"),
            ]
    return [*linker, *recommender, *generator]
