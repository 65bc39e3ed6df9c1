"""The judge that has a language model grade each text by a prompt file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crs_assets.judges.aspects import Level, Scale
from crs_assets.judges.fences import defused, fenced
from crs_assets.llm.forms import ModelReply
from crs_assets.llm.prompt_files import PromptFile, Variables
from crs_assets.llm.prompts import Messages

SHORT_ANSWER = 8
"""The tokens for an answer that is only a grade. They leave room for a word such as "Grade:"."""
LEAST_SHARE = 0.1
"""The probability that the grades must have together. With less, the model meant something else."""
NO_PROBABILITIES = "The model's server gave no probabilities."
UNREADABLE = "The answer holds no grade of the scale."

_TALK = {"conversation": "Hi", "messages": [{"role": "user", "content": "Hi", "is_context": False}]}
_ENDS = {"lowest": 0, "highest": 2}
VARIABLES = {
    "conversation": Variables(_TALK, _ENDS),
    "reply": Variables(_TALK | {"reply": "Hello"}, _ENDS),
}
_MARKUP = re.compile(r"""[*_`"'{}\[\]#]""")
_NUMBER = r"-?[0-9]+(?:[.,][0-9]+)?"
_GRADE = re.compile(
    r"(?:(?:(?:the|my|final|overall) )*(?:grade|score|rating|answer)(?: is)? ?[:=]?\s*)?"
    rf"(?P<grade>{_NUMBER})(?: ?(?:/|out of) ?(?P<most>[0-9]+))?(?P<rest>[^\n]*)",
    re.IGNORECASE,
)
_AFTER_A_GRADE = re.compile(r"\s*(?:points?\W*|[.,:;!(\u2013\u2014-]\D*)?", re.IGNORECASE)


class Rubric:
    """Scores a text by the mean of its grades' probabilities, or else by the grade written."""

    version = "1"

    def __init__(
        self, llm: Any, prompt: str, level: Level, scale: Scale, probabilities: bool = True
    ) -> None:
        self.llm, self.level, self.scale = llm, level, scale
        self.file = PromptFile.read(Path(prompt), VARIABLES[level])
        # A grade of two digits may take two tokens, and one after reasons is all but decided.
        is_one_token = 0 <= scale[0] < scale[1] <= 9 and not self.file.answer_after
        self.asks_probabilities = probabilities and is_one_token

    def score(self, messages: Messages) -> dict[str, Any]:
        prompt = self.prompt_for(messages)
        return self.read(self.llm.ask(prompt, "grade", probabilities=self.asks_probabilities))

    def prompt_for(self, messages: Messages) -> Messages:
        has_reply_apart = "reply" in self.file.variables
        earlier = messages[:-1] if has_reply_apart else messages
        values = {
            "conversation": fenced(earlier, marks_context=self.level == "conversation"),
            "reply": fenced(messages[-1:], "reply"),
            "messages": [said | {"content": defused(said["content"])} for said in earlier],
            "lowest": self.scale[0],
            "highest": self.scale[1],
        }
        return self.file.messages(values, f"a {self.level}")

    def read(self, reply: ModelReply) -> dict[str, Any]:
        result: dict[str, Any] = {"score": None, "method": "text", "answer": reply.text}
        if reply.status in ("filtered", "cut_prompt"):
            return result | {"remark": f"The call's status is {reply.status}."}
        if self.asks_probabilities and reply.probabilities:
            result["probabilities"] = shares = _of_grades(reply.probabilities, self.scale)
            if sum(shares) >= LEAST_SHARE and not _opens_with_another_number(
                reply.text, self.scale
            ):
                above = sum(step * share for step, share in enumerate(shares)) / sum(shares)
                return result | {"score": self.scale[0] + above, "method": "probabilities"}
        answer = self.file.answer_in(reply.text)
        if (grade := written_grade(answer, self.scale, reply.status == "truncated")) is None:
            return result | {"remark": UNREADABLE}
        lacks_them = self.asks_probabilities and not reply.probabilities
        return result | {"score": grade, "remark": NO_PROBABILITIES if lacks_them else None}


def _of_grades(probabilities: Mapping[str, float], scale: Scale) -> list[float]:
    return [probabilities.get(str(grade), 0.0) for grade in range(scale[0], scale[1] + 1)]


def _opens_with_another_number(answer: str, scale: Scale) -> bool:
    """Whether the first token only began a number such as 10 or 2.5, or a grade out of 10."""
    if not (found := _GRADE.match(_MARKUP.sub("", answer).strip())):
        return False
    is_a_grade = found["grade"] in map(str, range(scale[0], scale[1] + 1))
    return not is_a_grade or found["most"] not in (None, str(scale[1]))


def written_grade(answer: str, scale: Scale, is_cut_off: bool = False) -> float | None:
    """Read the grade with which an answer opens. Returns None wherever it could mean another."""
    answer = _MARKUP.sub("", answer).strip()
    if not (found := _GRADE.match(answer)) or not _AFTER_A_GRADE.fullmatch(found["rest"]):
        return None
    grade = float(found["grade"].replace(",", "."))
    opens_a_list = re.match(r"1\. +\w", answer)
    may_go_on = is_cut_off and answer[-1].isdigit() and found.start("rest") == len(answer)
    if opens_a_list or may_go_on or found["most"] not in (None, str(scale[1])):
        return None
    return grade if scale[0] <= grade <= scale[1] else None
