"""Interest and demographic requests. A group's taste is that of its training users alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from crs_assets.catalog.graph import GENRE, Fact, Graph
from crs_assets.requests.draft import Condition, Draft, User

N_FAVOURITES = 20
FEWEST_MEMBERS = 10
_FEWEST_LIKES = 3
_MORE_THAN_USUAL = 1.25


def personal_facts(user: User) -> Iterator[tuple[Fact, ...]]:
    facts = [Fact(*each) for each in user.person.items()]
    return (chosen for n in range(1, len(facts) + 1) for chosen in combinations(facts, n))


@dataclass(frozen=True)
class GroupRequests:
    graph: Graph
    others: Sequence[User]
    _favoured: dict[tuple[Fact, ...], list[str]] = field(default_factory=dict)

    def draft(self, kind: str, user: User, facts: tuple[Fact, ...]) -> Draft | None:
        if kind == "interest" and any(fact.relation != GENRE for fact in facts):
            return None
        if facts not in self._favoured:
            self._favoured[facts] = self._favoured_by(self._members(kind, facts))
        favoured = self._favoured[facts]
        matching = self.graph.items_matching(facts) if kind == "interest" else set(favoured)
        answers = [item for item in favoured if item in matching][:N_FAVOURITES]
        conditions = tuple(map(Condition, facts))
        return Draft(kind, user, conditions, answers, sorted(matching)) if answers else None

    def _members(self, kind: str, facts: tuple[Fact, ...]) -> list[User]:
        if kind == "demographic":
            return [user for user in self.others if user.person.items() >= set(facts)]
        items = self.graph.items_matching(facts)
        usual = sum(self._likes[item] for item in items) / max(1, self._likes.total())
        least = _MORE_THAN_USUAL * usual
        return [u for u in self.others if len(items.intersection(u.liked)) > least * len(u.liked)]

    def _favoured_by(self, members: list[User]) -> list[str]:
        """Items that a larger share of them likes than of all users, the widest gap first."""
        if len(members) < FEWEST_MEMBERS:
            return []
        likes = Counter(item for user in members for item in user.liked)
        gaps = {
            item: count / len(members) - self._likes[item] / len(self.others)
            for item, count in likes.items()
            if count >= _FEWEST_LIKES
        }
        return sorted((item for item in gaps if gaps[item] > 0), key=lambda i: (-gaps[i], i))

    @cached_property
    def _likes(self) -> Counter[str]:
        return Counter(item for user in self.others for item in user.liked)
