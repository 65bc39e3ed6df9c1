"""Decides whether two systems differ in a metric. Every command and table asks this module."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Generic, Literal, NamedTuple, TypeVar

from crs_assets.evaluation.estimates import ALPHA, Estimate, Measured, holm

System = TypeVar("System", bound=Hashable)
Sides = Literal["", "a", "b", "ab"]

VERDICTS = {
    "shown": "{named} is better.",
    "if planned": "{named} is better only if this pair was chosen before the results were seen.",
    "not shown": "These cases do not show a difference, which does not prove that there is none.",
    "unfair": "The lists of {named} end before this cut-off, so it is no fair test.",
    "one seed": "No claim can be made without more seeds: for {named}, a model that is trained at "
    "random has only one.",
}
TEST = "two-sided paired t-test"


@dataclass(frozen=True)
class Comparison:
    """The comparison of two systems, a and b, on the cases for which both have the metric.

    Without a fair test, it has no interval and no p-values.
    """

    n_cases: int
    n_dialogues: int
    """The number of independent units: dialogues, or the users behind generated cases."""
    mean_a: float
    mean_b: float
    difference: float
    low: float | None
    high: float | None
    p_value: float | None
    p_holm: float | None
    n_tests: int
    """The number of pairs that Holm's correction covers."""
    wins: int
    ties: int
    losses: int
    detectable: float | None
    """A true difference that this test would detect at least four times in five."""
    n_seeds_a: int
    n_seeds_b: int
    conclusion: str
    """The outcome of the comparison, as a key of `VERDICTS`."""
    named: Sides
    """The systems that the conclusion is about: the better one, or those that rule out a test."""

    @property
    def winner(self) -> Sides:
        return self.named if self.conclusion == "shown" else ""

    def verdict(self, a: object, b: object) -> str:
        """Write the conclusion as a sentence, given the systems' names."""
        named = [str(name) for side, name in (("a", a), ("b", b)) if side in self.named]
        return VERDICTS[self.conclusion].format(named=" and ".join(named))


class Verdicts(Generic[System]):
    """Compares any two of a study's systems in one metric.

    Holm's correction covers a pair's family: all pairs that can be tested among the systems of its
    one or two groups. A system without results is given as None. Its pairs count with a p-value of
    1, so leaving a run out never helps another.
    """

    def __init__(
        self,
        systems: Mapping[System, Measured | None],
        group_of: Callable[[System], Hashable] = lambda system: None,
    ) -> None:
        self.systems, self._group_of = systems, group_of
        self._p_value, self._family = cache(self._p_value_of), cache(self._corrected)

    def compare(self, first: System, second: System) -> Comparison | None:
        """Compare two systems. Return None if no case has the metric in both."""
        a, b = self.systems[first], self.systems[second]
        if not (a and b and (estimates := _paired(a, b))):
            return None
        gap = _gap(a, b, *estimates)
        family = self._family(frozenset(map(self._group_of, (first, second))))
        p_value = p_holm = interval = detectable = None
        if obstacle := _obstacle(a, b):
            conclusion, named = obstacle
        else:
            p_value, p_holm = gap.p_value, family[frozenset([first, second])]
            interval, detectable = gap.interval, gap.detectable(ALPHA / len(family))
            conclusion, named = _conclusion(gap, p_holm, a.lower_is_better)
        leads = (b.values - a.values) if a.lower_is_better else (a.values - b.values)
        return Comparison(
            n_cases=int((a.is_defined & b.is_defined).sum()),
            n_dialogues=gap.n_units,
            mean_a=estimates[0].value,
            mean_b=estimates[1].value,
            difference=gap.value,
            low=interval[0] if interval else None,
            high=interval[1] if interval else None,
            p_value=p_value,
            p_holm=p_holm,
            n_tests=len(family),
            wins=int((leads > 0).sum()),
            ties=int((leads == 0).sum()),
            losses=int((leads < 0).sum()),
            detectable=detectable,
            n_seeds_a=a.spread.n_seeds,
            n_seeds_b=b.spread.n_seeds,
            conclusion=conclusion,
            named=named,
        )

    def _corrected(self, groups: frozenset[Hashable]) -> dict[frozenset[System], float]:
        members = [system for system in self.systems if self._group_of(system) in groups]
        p_values = {frozenset(pair): self._p_value(*pair) for pair in combinations(members, 2)}
        tested = {pair: p for pair, p in p_values.items() if p is not None}
        return dict(zip(tested, holm(list(tested.values())), strict=True))

    def _p_value_of(self, first: System, second: System) -> float | None:
        a, b = self.systems[first], self.systems[second]
        if not (a and b):
            return 1.0
        if _obstacle(a, b) or not (estimates := _paired(a, b)):
            return None
        return _gap(a, b, *estimates).p_value


def _paired(a: Measured, b: Measured) -> tuple[Estimate, Estimate] | None:
    """Estimate two systems' metric on the cases for which both have it."""
    if a.scale != b.scale:
        return None
    if (a.is_defined == b.is_defined).all():
        of_a, of_b = a.estimate, b.estimate
    else:
        of_a, of_b = a.estimate_on(b.is_defined), b.estimate_on(a.is_defined)
    return (of_a, of_b) if of_a and of_b else None


def _gap(a: Measured, b: Measured, of_a: Estimate, of_b: Estimate) -> Estimate:
    """Give the paired difference, which allows for any score that only one of the two lacks.

    Or else a system could win by having no score where it does badly.
    """
    if not a.unknown_within or (a.is_defined == b.is_defined).all():
        return of_a - of_b
    either, ends, bounds = a.is_defined | b.is_defined, a.unknown_within, []
    for for_a, for_b in (ends, ends[::-1]):
        first, second = a.filled(for_a).estimate_on(either), b.filled(for_b).estimate_on(either)
        assert first and second
        bounds.append(first - second)
    return replace(of_a - of_b, bounds=tuple(bounds))


def _obstacle(a: Measured, b: Measured) -> tuple[str, Sides] | None:
    """Find what rules out a fair test: lists that are too short, or a model with one seed.

    A randomly trained model that both systems share, such as their retriever, is no obstacle.
    """
    if short := _sides(a.is_too_short, b.is_too_short):
        return "unfair", short
    if seedless := _sides(a.random_parts - b.random_parts, b.random_parts - a.random_parts):
        return "one seed", seedless
    return None


def _conclusion(gap: Estimate, p_holm: float, lower_is_better: bool) -> tuple[str, Sides]:
    if gap.p_value >= ALPHA:
        return "not shown", ""
    better: Sides = "a" if (gap.value > 0) != lower_is_better else "b"
    return ("shown" if p_holm < ALPHA else "if planned"), better


def _sides(is_a: object, is_b: object) -> Sides:
    if is_a and is_b:
        return "ab"
    return "a" if is_a else "b" if is_b else ""


class Gap(NamedTuple):
    """The figures of a comparison that a sentence quotes."""

    conclusion: str
    difference: float
    low: float | None
    high: float | None
    p_holm: float | None

    def __str__(self) -> str:
        if self.low is None or self.p_holm is None:
            return f"{self.difference:+.3f}"
        interval = f"{self.low:+.3f} to {self.high:+.3f}"
        return f"{self.difference:+.3f} ({interval}), corrected p = {self.p_holm:.2g}"

    def as_lead_over(self, rival: str) -> str:
        if not self.difference:
            return f"It is level with {rival.removesuffix(',')}."
        if self.conclusion == "one seed":
            return (
                f"Its lead over {rival} is {self}, and cannot be tested without more seeds: a "
                "model that is trained at random has only one."
            )
        outcome = "is more than chance" if self.conclusion == "shown" else "could be chance"
        return f"Its lead over {rival} {outcome}: {self}."
