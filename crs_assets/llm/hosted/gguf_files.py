"""A model in llama.cpp's format: a GGUF file of the user's own, or one on the Hugging Face hub."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from crs_assets.core.settings.fields import Weights, beside_study, folder_of
from crs_assets.core.storage.files import hash_of, hash_of_file
from crs_assets.errors import InputError

_MAGIC = b"GGUF"
_BYTES_OF_METADATA = 64 << 20
_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(:(?P<tag>[\w.-]+)|/(?P<file>.+\.gguf))?")
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
_SHA256 = re.compile("[0-9a-f]{64}")
_USUAL_TAG = "Q4_K_M"  # As in llama.cpp.


@dataclass(frozen=True)
class Gguf(Weights):
    """A GGUF file. Its `folder` is the file itself, or None if it is on the hub or on a server."""

    @classmethod
    def named(cls, name: object, is_served: bool) -> "Gguf":
        """Validate a study's `model`: a path, a name on the hub, or a running server's name."""
        if isinstance(name, Gguf):
            return name
        if not isinstance(name, str) or not name:
            raise ValueError("must be the path of a GGUF file, or a name on the hub")
        if (path := beside_study(name)).is_file():
            # A link is not followed, since the other shards lie beside it and not its target.
            written = folder_of(name) / Path(name).expanduser()
            path = written.parent.resolve() / written.name
            _check_files(path)
            return cls(str(name), path)
        if is_served:
            return cls(str(name))
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a GGUF file, or use `transformers`")
        if not (parts := _HUB_NAME.fullmatch(name)) or parts["repo"].endswith(".gguf"):
            raise ValueError(
                f"there is no file {path}. Paths are relative to the study file. A name on the "
                "hub is written as owner/repository:Q4_K_M"
            )
        return cls(str(name))

    @property
    def identity(self) -> str:
        return self.content if self.folder else self.name

    @property
    def content(self) -> str:
        """The hash of the model's bytes. For one on the hub, nothing is downloaded to find it."""
        if self.folder:
            shards = (self.folder.with_name(name) for name in _shards(self.folder.name))
            hashes = list(map(hash_of_file, shards))
        else:
            hashes = list(_on_the_hub(self.name).values())
        return f"sha256:{hashes[0] if len(hashes) == 1 else hash_of(hashes)}"

    def file(self) -> Path:
        """Return the file for llama.cpp, which is the first if there are shards. May download."""
        if self.folder:
            return self.folder
        from huggingface_hub import hf_hub_download

        repo, hashes = _repository(self.name), _on_the_hub(self.name)
        cached = _cached(repo)
        if all(name in cached and _hash_of_cached(cached[name]) == hashes[name] for name in hashes):
            return cached[next(iter(hashes))]
        with _hub_explained(self.name):
            paths = [Path(hf_hub_download(repo, name)) for name in hashes]
        return paths[0]

    def dated_template(self) -> str | None:
        """Read the model's chat template, if it writes today's date."""
        with (path := self.file()).open("rb") as file:
            if b"strftime_now" not in file.read(_BYTES_OF_METADATA):
                return None  # The reader below takes seconds.
        from gguf import GGUFReader

        template = GGUFReader(path).get_field("tokenizer.chat_template")
        return str(template.contents()) if template else None

    def count_weights(self) -> int:
        from gguf import GGUFReader

        first = self.file()
        readers = (GGUFReader(first.with_name(name)) for name in _shards(first.name))
        return sum(int(tensor.n_elements) for reader in readers for tensor in reader.tensors)


def _check_files(first: Path) -> None:
    if (names := _shards(first.name))[0] != first.name:
        raise ValueError(f"{first.name} is a later shard of a model. Name {names[0]}")
    for path in map(first.with_name, names):
        if not path.is_file():
            raise ValueError(f"the model's shard {path} is missing")
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError(f"{path} is not a GGUF file. Download or convert it again")


def _shards(name: str) -> list[str]:
    """List the names of all the files of a model, given that of any one."""
    if not (numbers := _SHARD.search(name)):
        return [name]
    stem, total = name[: numbers.start()], numbers[2]
    return [f"{stem}-{n:05}-of-{total}.gguf" for n in range(1, max(int(total), 1) + 1)]


def _repository(name: str) -> str:
    return "/".join(name.partition(":")[0].split("/")[:2])


@cache
def _on_the_hub(name: str) -> dict[str, str]:
    """Find a hub model's files, each with its hash.

    Files that were downloaded before are taken, so that no connection is needed, and an update on
    the hub changes no result.
    """
    cached = _cached(repo := _repository(name))
    if (files := _matching(name, cached)) and cached.keys() >= set(files):
        return {file: _hash_of_cached(cached[file]) for file in files}
    from huggingface_hub import HfApi

    with _hub_explained(name):
        entries = HfApi().list_repo_tree(repo, recursive=True)
        listed = {e.path: lfs.sha256 for e in entries if (lfs := getattr(e, "lfs", None))}
    offered = [file for file in listed if _is_a_model(file)]
    is_the_only_one = len(offered) == 1 and name == repo
    files = _shards(offered[0]) if is_the_only_one else _matching(name, listed)
    if files and listed.keys() >= set(files):
        return {file: listed[file] for file in files}
    if not offered:
        raise InputError(f"'{repo}' has no GGUF file. Name a repository that has, often NAME-GGUF.")
    raise InputError(
        f"'{name}' does not name one model. Write {repo}/FILE, with one of: {', '.join(offered)}."
    )


def _matching(name: str, files: Iterable[str]) -> list[str]:
    """List the shards of the one model among these files that a name means, or else nothing."""
    parts = _HUB_NAME.fullmatch(name)
    assert parts, "The name has been validated."
    ending = re.compile(rf"(^|[./_-]){re.escape(parts['tag'] or _USUAL_TAG)}$", re.IGNORECASE)
    found = [
        file
        for file in filter(_is_a_model, files)
        if (file == parts["file"] if parts["file"] else ending.search(_stem(file)))
    ]
    return _shards(found[0]) if len(found) == 1 else []


def _stem(file: str) -> str:
    return _SHARD.sub("", file).removesuffix(".gguf")


def _is_a_model(file: str) -> bool:
    """Whether a file is a model or its first shard, and not the part that reads pictures."""
    return file.endswith(".gguf") and "mmproj" not in file and _shards(file)[0] == file


def _cached(repo: str) -> dict[str, Path]:
    """Find a repository's GGUF files in the hub's cache, each as it was first downloaded."""
    from huggingface_hub import constants
    from huggingface_hub.file_download import repo_folder_name

    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repo, repo_type="model"))
    paths = (path for path in folder.glob("snapshots/*/**/*.gguf") if path.is_file())
    newest_first = sorted(paths, key=lambda path: -path.lstat().st_mtime)
    return {"/".join(path.relative_to(folder).parts[2:]): path for path in newest_first}


def _hash_of_cached(path: Path) -> str:
    """The cache names a large file by its hash, unless the file system has no links."""
    blob = path.resolve().name
    return blob if _SHA256.fullmatch(blob) else hash_of_file(path)


@contextmanager
def _hub_explained(name: str) -> Iterator[None]:
    import httpx

    try:
        yield
    except (OSError, ValueError, httpx.HTTPError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The model '{name}' is no file beside the study, and could not be had from the hub: "
            f"{cause} Check its name and the connection; a gated model also needs HF_TOKEN."
        ) from None
