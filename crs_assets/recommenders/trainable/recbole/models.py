"""Lists RecBole's models and their settings from its files, since importing it takes seconds."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal

import yaml

Family = Literal["general", "sequential"]

_TRAINING_KEYS = (
    *("epochs", "stopping_step", "train_batch_size"),
    *("learner", "learning_rate", "weight_decay"),
)
_NEED_MORE_THAN_INTERACTIONS = {
    *("dien", "din", "fdsa", "gru4recf", "gru4reckg", "ksr", "s3rec", "sasrecf"),
    *("ldiffrec", "ract"),  # These start from the files of an earlier run.
}
_PAPER = re.compile(
    r'Reference:\s+(?P<first_author>[^,*"]+?)(?:,|\*| et al)[^"]*"(?P<title>[^"]+?)\.?"'
    r"\s*[Ii]n (?P<venue>[A-Za-z]+) (?P<year>\d{4})"
)
_JOURNALS = ("TKDE", "TOIS")


@dataclass(frozen=True)
class RecBoleModel:
    class_name: str
    family: Family

    @property
    def defaults(self) -> dict[str, Any]:
        path = package_file(f"properties/model/{self.class_name}.yaml")
        return (yaml.load(path.read_bytes(), yaml.CSafeLoader) if path.exists() else None) or {}

    @property
    def knows_users_by_id(self) -> bool:
        """Whether the model's network reads user ids, and so cannot serve an unseen history."""
        if self.family == "general":
            return self.class_name != "Random"
        return "USER_ID" in self._source

    @property
    def bibtex(self) -> str | None:
        """The entry of the paper that the model's source names, if it does so in the usual form."""
        if not (paper := _PAPER.search(self._source)):
            return None
        is_article = paper["venue"] in _JOURNALS
        kind, venue = ("article", "journal") if is_article else ("inproceedings", "booktitle")
        fields = {
            "author": f"{paper['first_author']} and others",
            "title": f"{{{' '.join(paper['title'].split())}}}",
            venue: paper["venue"],
            "year": paper["year"],
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        comment = f"% {self.class_name}, as RecBole cites it"
        return f"{comment}\n@{kind}{{recbole-{self.class_name.lower()},\n{lines}}}"

    @property
    def _source(self) -> str:
        name = f"model/{self.family}_recommender/{self.class_name.lower()}.py"
        return package_file(name).read_text(encoding="utf-8")

    @property
    def serves_new_users(self) -> bool:
        """Whether the model can serve new users. Pop and ItemKNN can, being stored by item."""
        return not self.knows_users_by_id or self.class_name in ("Pop", "ItemKNN")

    @property
    def setting_names(self) -> list[str]:
        """The settings that a study may give. Those that name a file to unpickle are left out."""
        return [key for key in (*self.defaults, *_TRAINING_KEYS) if "pretrain" not in key]


@cache
def recbole_models() -> dict[str, RecBoleModel]:
    """List the models that can be used, by lower-case name."""
    documented = [path.stem for path in package_file("properties/model").glob("*.yaml")]
    class_names = {name.lower(): name for name in (*documented, "Random")}
    families: tuple[Family, ...] = ("general", "sequential")
    return {
        path.stem: RecBoleModel(class_names[path.stem], family)
        for family in families
        for path in sorted(package_file(f"model/{family}_recommender").glob("[a-z]*.py"))
        if path.stem not in _NEED_MORE_THAN_INTERACTIONS
    }


def package_file(name: str) -> Path:
    return _package() / name


@cache
def _package() -> Path:
    return Path(str(distribution("recbole").locate_file("recbole")))
