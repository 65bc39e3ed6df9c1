"""The settings of a model or a pool that is a user's class, and how such a class gets fitted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from inspect import signature
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, cast

from pydantic import Field, field_validator

from crs_assets.core.needs import Derived, Given, Inputs, Need, Resource
from crs_assets.core.settings.document import Location
from crs_assets.core.settings.fields import (
    Count,
    ImportPath,
    Key,
    Pretrained,
    beside_study,
    invalid_at,
)
from crs_assets.core.settings.options import Options
from crs_assets.errors import InputError
from crs_assets.recommenders.offers import Arguments, with_encoder
from crs_assets.recommenders.plugin import PluginRecommender, plugin_recommender
from crs_assets.recommenders.trainable.plugin import (
    DEFAULT_SEED,
    PluginTrainable,
    says_it_is_deterministic,
)
from crs_assets.recommenders.uses import handles_for, problems_with_uses
from crs_assets.study.components.component import Component, seeded
from crs_assets.study.components.kinds import TRAINABLES
from crs_assets.study.components.retriever import Retriever, RetrieverSpec
from crs_assets.study.components.trainable import Trainable, Tuning, fitted_model
from crs_assets.study.uses import UsesOthers

if TYPE_CHECKING:
    from crs_assets.study.study import Study

_METHODS = ("fit", "save", "load")
_FEWEST_AT_ONCE, _CASES_FOR_A_CALL = 128, 4
_NAMES_OF_A_SEED = ("random_state", "random_seed", "rng_seed", "manual_seed", "rng")
_USUAL_SEED = {"seed": Resource(lambda _: DEFAULT_SEED)}


def _as_it_is(fitted: Any, code: object) -> PluginRecommender:
    return cast(PluginRecommender, fitted)


class OwnClass(UsesOthers):
    """The settings that name a user's class, its options, and whether the study fits it."""

    filled_in: ClassVar[set[str]] = {"weights"}

    plugin: ImportPath = Field(alias="class")
    options: Options = Field(default={})
    tune: Tuning | None = None
    fit: bool | None = None
    """Whether the study fits the class. By default, yes if it has `fit`, `save` and `load`."""
    pretrained: Pretrained | None = None
    """Released weights, which the class loads in place of being fitted."""
    encoder: Pretrained | None = None
    """The model behind the `embeddings` that the constructor asks for."""
    cases_at_once: Annotated[Count, Field(le=1024)] | None = None
    """How many cases may await replies together. By default, enough to keep the models busy."""
    weights: Key | None = None
    """The key of the `baselines` entry that holds the fitted class. The study fills this in."""

    @property
    def recommender(self) -> Need[PluginRecommender]:
        if self.weights is None:
            seed = {"seed": self._seeds[0]} if self._seeds and self._takes_seed else {}
            handles = handles_for(self.uses, self._seeds)
            extra = {**with_encoder(self.encoder), **(_USUAL_SEED if self.pretrained else {})}
            return plugin_recommender(
                self.plugin, self.options | seed, extra, self.pretrained, handles
            )
        # The weights may outlive an edit of the class, but nothing that it has answered does.
        return Derived(_as_it_is, fitted_model(self._weights_in_use), Given("class", self.plugin))

    @field_validator("pretrained", mode="before")
    @classmethod
    def _is_no_single_file(cls, value: Any) -> Any:
        if isinstance(value, str) and beside_study(value).is_file():
            raise ValueError("`load` gets a folder. Put this file into one, and name that")
        return value

    @property
    def runs_users_code(self) -> bool:
        return not self.plugin.is_built_in

    def ready(self, inputs: Inputs) -> PluginRecommender:
        """Give the class's instance, set up to work on the cases of one part."""
        widest = max((cast(Any, model).calls_at_once for model in self.live_models), default=0)
        usual = max(_FEWEST_AT_ONCE, _CASES_FOR_A_CALL * widest) if widest else 1
        journal = inputs.unfinished_work(self.recommender)
        at_once = self.cases_at_once or usual
        return inputs.get(self.recommender).for_run(journal, at_once, bool(widest), inputs.progress)

    def searcher(self, seeds: Sequence[int] | None) -> Need[Retriever]:
        is_seeded = seeds and "seeds" in type(self).model_fields
        return (self.model_copy(update={"seeds": seeds}) if is_seeded else self).recommender

    def problems_with_uses(self, study: "Study") -> Iterator[tuple[Location, str]]:
        """Yield what is wrong with `uses`, each with its place within the entry."""
        for argument, problem in problems_with_uses(self.plugin, self.uses, self.options, study):
            yield ("uses", argument), problem
        if self.cases_at_once and not self.live_models:
            yield ("cases_at_once",), "it is for a class that `uses` a live model. Remove this key."
        for key in study.keys_used_by(self) if self._seeds else ():
            used: Any = study.entries[key]
            if not used.why_deterministic(study) and used.searcher([0]) == used.searcher([1]):
                yield ("seeds",), f"'{key}' is trained with one seed only. Remove this key."

    def why_deterministic(self, study: "Study") -> str | None:
        """Say why no seed can change the class's results, or return None if one might."""
        try:
            made = self.plugin.load()
        except InputError:
            return None  # Its own cells report this.
        used: list[Any] = [study.entries[key] for key in self.uses.values()]
        if not all(entry.why_deterministic(study) for entry in used):
            return None
        if says_it_is_deterministic(self.plugin):
            return f"{self.plugin} says that it is deterministic"
        # Without a `seed`, `fit` can still draw from the global generators.
        if self._takes_seed or self._other_seeds or hasattr(made, "fit"):
            return None
        return f"{self.plugin} has no `fit`, and takes no `seed`"

    def with_weights(
        self, key: str, earlier: Sequence[Component], baselines: dict[str, Trainable]
    ) -> Self:
        """Add the class to `baselines` if it learns, and return a copy that names that entry.

        A pool reuses the entry of an earlier model or pool with the same class and options.
        """
        if self.weights is not None or not self._learns():
            return self
        may_share = issubclass(type(self), RetrieverSpec) and not self.tune
        for other in (other for other in earlier if isinstance(other, OwnClass)):
            if may_share and other.weights and other._fits == self._fits:
                return self.model_copy(update={"weights": other._weights_in_use})
        while key in baselines or key in TRAINABLES:
            key += "-own"
        baselines[key] = self._trainable(key)
        return self.model_copy(update={"weights": key, "tune": None})

    def _check_encoder(self) -> None:
        with suppress(InputError):  # Its own cells report this.
            self.plugin.load()
            if "embeddings" not in dict(Arguments.of(self.plugin, self.options).asked):
                raise invalid_at(("encoder",), "the constructor has no parameter `embeddings`")

    def _check_pretrained(self) -> None:
        for key, value in {"fit": self.fit, "tune": self.tune, "seeds": self._seeds}.items():
            if value:
                raise invalid_at(
                    (key,), "a class with `pretrained` is not fitted. Keep one of them"
                )
        with suppress(InputError):  # Its own cells report this.
            if not hasattr(self.plugin.load(), "load"):
                raise invalid_at(("class",), "for `pretrained`, it needs a method `load`. Add it")

    def _learns(self) -> bool:
        if self.encoder:
            self._check_encoder()
        if self.pretrained:
            self._check_pretrained()
            return False
        if self._seeds and self._other_seeds and not self._takes_seed:
            problem = f"it cannot set `{self._other_seeds[0]}`. Rename that parameter to `seed`"
            raise invalid_at(("seeds",), problem)
        if self.fit is False:
            if self.tune:
                raise invalid_at(("fit",), "`tune` needs a class that is fitted")
            if self._seeds and not self._takes_seed:
                raise invalid_at(("fit",), "`seeds` needs a class that is fitted or takes `seed`")
            return False
        is_wanted = bool(self.fit or self.tune)
        try:
            made = self.plugin.load()
        except InputError as error:
            if is_wanted or self._seeds:
                raise invalid_at(("class",), str(error)) from None
            return False  # Its own cells report this, and the others can run.
        is_wanted |= bool(self._seeds) and hasattr(made, "fit") and not self._takes_seed
        if (lacking := [name for name in _METHODS if not hasattr(made, name)]) and is_wanted:
            raise invalid_at(("class",), f"to be fitted, it needs a method `{lacking[0]}`. Add it")
        return not lacking

    def _trainable(self, name: str) -> Trainable:
        options = {key: value for key, value in self.options.items() if key != "seed"}
        settings = {"class": self.plugin, "options": options, "seed": self.options.get("seed")}
        settings |= {"tune": self.tune, "encoder": self.encoder, "uses": self.uses or None}
        return PluginTrainable.model_validate(settings, context={"name": name})

    @property
    def _seeds(self) -> list[int] | None:
        """The `seeds` of a model, or None for a pool."""
        return getattr(self, "seeds", None)

    @property
    def _takes_seed(self) -> bool:
        return "seed" in self.options or self.plugin.takes("seed")

    @property
    def _other_seeds(self) -> list[str]:
        """The class's options and parameters that look like a seed, but are not named `seed`."""
        names = set(self.options)
        with suppress(InputError):  # Its own cells report this.
            names.update(signature(self.plugin.load()).parameters)
        return [name for name in _NAMES_OF_A_SEED if name in names]

    @property
    def _fits(self) -> tuple[Any, ...]:
        return self.plugin, self.options, self.encoder, self.uses

    @property
    def _weights_in_use(self) -> str:
        return seeded(str(self.weights), self._seeds)
