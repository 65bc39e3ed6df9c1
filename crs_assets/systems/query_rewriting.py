"""Query rewriting: a language model turns the conversation into a query for a retriever."""

from typing import Any

from crs_assets.systems.prompting import Request, outcome_of, task_prompt

_TASK = (
    "Write one search query of at most {words} words that describes what the seeker would like "
    "next: its kind, its subject and its mood. Write only the query."
)


class QueryRewriting:
    """Searches for what a language model says the seeker wants, in place of the whole conversation.

    Args:
        llm: the model that writes the query.
        search: a retriever that reads text, such as a `dense` or `lexical` pool.
        words: the longest query to ask for.
    """

    version = "1"
    takes_candidates = False

    def __init__(self, llm: Any, search: Any, words: int = 30) -> None:
        self.llm, self.search, self.task = llm, search, _TASK.format(words=words)

    def rank(self, request: Request) -> dict[str, Any]:
        reply = self.llm.ask(task_prompt(request["messages"], self.task), step="rewrite")
        query = " ".join(reply.text.split())
        trace = [{"step": "rewrite", "outcome": outcome_of(len(query), 1)}]
        if not query:
            return {"item_ids": [], "trace": trace}
        found = self.search.search(
            query,
            liked=request["liked"],
            k=request["size"],
            disliked=request["disliked"],
            exclude=request["excluded"],
        )
        return {"item_ids": found, "trace": trace}
