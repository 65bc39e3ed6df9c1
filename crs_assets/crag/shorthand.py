"""The key `crag` of a live model, which is short for CRAG's class and the models that it uses."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from crs_assets.core.settings.document import Document, Location
from crs_assets.core.settings.fields import Index, Section, distinct
from crs_assets.llm.language_model import LanguageModel
from crs_assets.recommenders.uses import ONLY_FOR_RANKING
from crs_assets.study.components.kinds import RANKERS
from crs_assets.study.inheritance import as_mapping

CLASS = "crs_assets.crag.system:Crag"
_OF_THE_SYSTEM = ("pools", "label", "seeds", "max_temperature", "sweep")
_ROLES_OF_A_LIVE_MODEL = ("understanding", "linker", "generator", "user", "reworder")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


_SWEPT = BeforeValidator(_as_list), Field(min_length=1), AfterValidator(distinct)
Sizes = Annotated[list[Index], *_SWEPT]
Switch = Annotated[list[bool], *_SWEPT]


class CragSection(Section):
    """What the key `crag` holds: for each of the class's options, one value or several to sweep."""

    k: Sizes = Field(default=[20])
    link: Switch = Field(default=[True])
    retrieve: Switch = Field(default=[True])
    reflect: Switch = Field(default=[True])
    recommend: Switch = Field(default=[True])
    rerank: Switch = Field(default=[True])

    @model_validator(mode="after")
    def _some_step_lists_items(self) -> Self:
        if False in self.recommend and (False in self.retrieve or 0 in self.k):
            raise ValueError("without `recommend`, the list is what is retrieved. Keep that on")
        return self


def expand(document: Document) -> Document:
    """Write out each model that has the key `crag`, in a study or in a saved pipeline."""
    written = as_mapping(document.data.get("models"))
    if not (keys := [key for key, entry in written.items() if _has_crag(as_mapping(entry))]):
        return document
    data, places = dict(document.data), dict(document.places)
    data["models"] = models = dict(written)
    for key in keys:
        entry = dict(written[key])
        if (section := entry.pop("crag")) is None:
            models[key] = entry
            continue
        llm, ease = f"{key}-llm", f"{key}-ease"
        for taken in (name for name in (llm, ease) if name in written):
            raise document.error(("models", taken), f"`crag` of '{key}' needs this key. Rename it.")
        system = {name: entry.pop(name) for name in _OF_THE_SYSTEM if name in entry}
        values = _values(document, key, section, entry, as_mapping(system.get("sweep")))
        system |= {"backend": "python", "class": CLASS, "uses": {"llm": llm, "search": ease}}
        system["options"] = {name: given[0] for name, given in values.items() if len(given) == 1}
        if data.get("wording") == "plain":
            system["options"]["wording"] = "plain"
        if swept := {name: given for name, given in values.items() if len(given) > 1}:
            system["sweep"] = swept | as_mapping(system.get("sweep"))
        models[key], models[llm] = system, entry | {"pools": []}
        models[ease] = {"backend": "baseline", "model": "ease", "pools": []}
        places |= _places_of_copy(document, key, llm)
        data |= dict(_with_roles_moved(data, key, llm))
    return Document(document.path, data, places)


def _has_crag(entry: dict[str, Any]) -> bool:
    backend = str(entry.get("backend"))
    return "crag" in entry and backend in RANKERS and issubclass(RANKERS[backend], LanguageModel)


def _values(
    document: Document, key: str, section: Any, entry: dict[str, Any], sweep: dict[str, Any]
) -> dict[str, list[Any]]:
    """Validate a model's `crag`, and give the values of each option that it sets."""
    for name in (name for name in ONLY_FOR_RANKING if entry.get(name) not in (None, "free")):
        raise document.error(
            ("models", key, name), "`crag` has prompts of its own. Remove this key."
        )
    for name in sweep.keys() - CragSection.model_fields.keys():
        problem = f"beside `crag`, only its options can be swept. Use `class: {CLASS}` and `uses`."
        raise document.error(("models", key, "sweep", name), problem)
    try:
        checked = CragSection.model_validate(section)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise document.error(("models", key, "crag", *first["loc"]), f"{problem}.") from None
    return {name: values for name, values in checked if name in checked.model_fields_set}


def _places_of_copy(document: Document, key: str, copy: str) -> dict[Location, str]:
    places = document.places.items()
    return {("models", copy, *at[2:]): line for at, line in places if at[:2] == ("models", key)}


def _with_roles_moved(data: dict[str, Any], key: str, llm: str) -> Iterator[tuple[str, Any]]:
    """Yield the sections that give a model a role besides ranking, with the role moved to `llm`."""

    def moved(section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        return {
            name: llm if name in _ROLES_OF_A_LIVE_MODEL and value == key else moved(value)
            for name, value in section.items()
        }

    for name in ("pipeline", "pipelines", "simulation", "requests"):
        if name in data:
            yield name, moved(data[name])
