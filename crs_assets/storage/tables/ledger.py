"""The ledger's two views. They read its own files, so an answer shows as soon as it arrives."""

from crs_assets.storage.files import write_atomically
from crs_assets.storage.home import Home
from crs_assets.storage.views import DATA_FOLDER, View, identifier, literal

_CALLS = {
    "call_key": ("VARCHAR", "Hash of the model, the settings, the purpose, the prompt and trial"),
    "called_at": ("TIMESTAMP", "When the reply came, in UTC"),
    "study": ("VARCHAR", "The study that made the call; others may have used it since"),
    "model": ("VARCHAR", "The model's name at its backend"),
    "identity": ("JSON", "The backend, the model and every option that decides an answer"),
    "temperature": ("DOUBLE", "Sampling temperature"),
    "max_tokens": ("BIGINT", "The most tokens that the answer could have"),
    "purpose": ("VARCHAR", "main, stability or chat"),
    "trial": ("BIGINT", "Which repeat of the request, from 0"),
    "prompt_hash": ("VARCHAR", "The key of the exact prompt in ledger.prompts"),
    "status": ("VARCHAR", "ok, empty, truncated or failed"),
    "text": ("VARCHAR", "The answer"),
    "finish_reason": ("VARCHAR", "Why the model stopped"),
    "prompt_tokens": ("BIGINT", "Tokens read"),
    "completion_tokens": ("BIGINT", "Tokens written"),
    "latency": ("DOUBLE", "Seconds from sending the request to the reply"),
    "cost": ("DOUBLE", "US dollars; null if unknown"),
    "n_choices": ("BIGINT", "Trials that the request answered; they share its tokens and cost"),
    "system_merged": ("BOOLEAN", "Whether the system text went into the first user turn"),
    "error": ("VARCHAR", "Why the call failed"),
}
_PROMPTS = {
    "prompt_hash": ("VARCHAR", "Hash of the messages"),
    "messages": (
        "STRUCT(role VARCHAR, content VARCHAR)[]",
        "The messages as sent, but see system_merged",
    ),
}


def declare_ledger(home: Home) -> None:
    _declare(home, "calls", "jsonl", "Every call to a live model, from all studies.", _CALLS)
    _declare(home, "prompts", "json", "Every prompt that was sent to a live model.", _PROMPTS)


def _declare(
    home: Home, name: str, suffix: str, comment: str, columns: dict[str, tuple[str, str]]
) -> None:
    folder = home.ledger / name
    # DuckDB refuses a pattern that matches no file.
    if not (empty := folder / f"0.{suffix}").exists():
        write_atomically(empty, b"")
    files = literal(f"/{folder.relative_to(home.data).as_posix()}/[0-9a-f]*.{suffix}")
    types = ", ".join(f"{literal(key)}: {literal(dtype)}" for key, (dtype, _) in columns.items())
    query = (
        f"SELECT * FROM read_ndjson({DATA_FOLDER} || {files}, columns = {{{types}}}, "
        "ignore_errors = true, hive_partitioning = false) "
        f"WHERE {identifier(next(iter(columns)))} IS NOT NULL"
    )
    comments = {column: about for column, (_, about) in columns.items()}
    View("ledger", name, query, comment, comments).declare(folder)
