"""The words of a catalogue: which of its names, values and attributes some words stand for."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

from rapidfuzz.distance import OSA

from crs_assets.catalog.graph import AUTHOR, CAST, DIRECTOR, GENRE, Fact
from crs_assets.catalog.roles import names_people
from crs_assets.text.genres import genre_mentions, genres_meant
from crs_assets.text.sentiment import without_titles
from crs_assets.text.spelling import Spellings, may_be_a_typo, rarity, slips_allowed
from crs_assets.text.title_names import joined_initials, letters_of, name_of
from crs_assets.text.wishes.conditions import YEAR, YES
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.words import WORD, is_everyday

MAKER = "maker"
PEOPLE = {
    CAST: "cast|actors?|stars?",
    DIRECTOR: "directors?",
    AUTHOR: "authors?|(screen)?writers?|screenplay",
    "composer": "composers?|music",
    "cinematographer": "cinematograph(ers?|y)|directors? of photography",
    "editor": "editors?",
    "producer": "producers?",
}
"""The roles of people that the tagger knows, each with the names that its relation may have."""
_ROLES = PEOPLE | {"studio": "studios?|production compan(y|ies)", "publisher": "publishers?"}
_COMPANIES = ("studio", "producer", "publisher")
_SAME_WORDS = {"colour": "color", "grey": "gray", "aluminium": "aluminum"}
_ENDING = re.compile(r"(?<=\w{3})(ies|ie|y|s+es|es|e|s+)$")
_NEXT_WORD = 8
_RARITY_OF_A_WISH = 0.9
_LETTERS_FOR_SLIPS = (5, 12, 16)
_CREDITS_OF_A_KNOWN_NAME = 4
_RARITY_OF_A_SURNAME = 2.0
_POSSESSIVE = re.compile(r"['\u2019]s$")


def key_of(words: str) -> str:
    """Normalise a value or an attribute's name, so that its plural and its spellings are equal."""
    return "".join(map(_stem, WORD.findall(words)))


@lru_cache(maxsize=2**17)
def _stem(word: str) -> str:
    bare = name_of(_POSSESSIVE.sub("", word)).replace(" ", "")
    return _ENDING.sub("", _SAME_WORDS.get(bare.removesuffix("s"), bare))


class Lexicon:
    """Looks up a catalogue's names, values and attributes by the words that people use."""

    def __init__(self, index: ItemIndex) -> None:
        self.index, self.kind = index, index.graph.kind
        relations, attributes = index.relations, index.attributes
        self._of_role = {
            role: [relation for relation in relations if re.fullmatch(names, relation)]
            for role, names in _ROLES.items()
        }
        self.people = {relation for role in PEOPLE for relation in self._of_role[role]}
        self.people.update(filter(names_people, relations))
        brands = [r for r in relations if r in attributes and attributes[r].is_a_maker]
        self.makers = brands or self._of_role[DIRECTOR] or self._of_role[AUTHOR]
        """The relations that a bare "by" means: the brand or artist, the director or the author."""
        self.credits = {*self.people, *brands, *(r for of in self._of_role.values() for r in of)}
        """The relations whose values are proper names."""
        self._attributes = {key_of(name): name for name in (*index.numbers, *relations)}

    def spotted(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield each run of words that spells a `name`, `value` or `attribute`, meant or not."""
        words, (kinds, starts) = list(WORD.finditer(text)), self._spellable
        stems = [_stem(word[0]) for word in words]
        for first, word in enumerate(words):
            key = ""
            for last in range(first, len(words)):
                key += stems[last]
                # The rating "G" is a value, but the article "a" is no grade.
                if key in kinds and (len(key) > 1 or word[0].isupper()):
                    yield word.start(), words[last].end(), kinds[key]
                if key not in starts:
                    break

    def values_in(self, text: str) -> list[tuple[int, int, list[Fact]]]:
        """Find a text's values with their places, and genres also by their everyday names."""
        spelt = ((start, end) for start, end, kind in self.spotted(text) if kind == "value")
        found = [(start, end, self._values[key_of(text[start:end])]) for start, end in spelt]
        for start, end, genre in genre_mentions(text, self._kinds):
            found.append((start, end, [Fact(self.kind or GENRE, genre)]))
        kept: list[tuple[int, int, list[Fact]]] = []
        # The longer of two wins, but a word like "romcom" has two genres.
        for start, end, facts in sorted(found, key=lambda hit: hit[0] - hit[1]):
            rivals = [rival for rival in kept if start < rival[1] and rival[0] < end]
            if all(rival[:2] == (start, end) and facts[0] not in rival[2] for rival in rivals):
                kept.append((start, end, facts))
        return sorted(kept)

    def values_of(self, text: str, start: int, end: int, kind: str) -> tuple[list[list[Fact]], str]:
        """Find a span's values, each with the attributes that have it, and the words left over.

        A `subject` must spell a value exactly. A `value` may be misspelt, or hold several.
        """
        words = text[start:end]
        if (key := key_of(words)) in self._values:
            return [self._values[key]], ""
        if kind != "value":
            return [], words
        if self.is_a_name(words):
            return [self.name(words)], ""
        # The next word shows that "love" is a genre in "love movies".
        inside = [
            hit for hit in self.values_in(text[start : end + _NEXT_WORD]) if hit[0] < len(words)
        ]
        others = (word for word in without_titles(words, inside).split() if word.isalpha())
        left = " ".join(word for word in others if rarity(word) >= _RARITY_OF_A_WISH)
        # "Family & Relationships" is the name of one category, and not two wishes.
        if inside and not (left and "&" in words):
            return [facts for *_, facts in inside], left
        if genres := genres_meant(words, self._kinds):
            return [[Fact(self.kind or GENRE, genre) for genre in genres]], ""
        if kinds := self._kinds_by_noun.get(key):
            return [kinds], ""
        slips = slips_allowed(key, _LETTERS_FOR_SLIPS) if may_be_a_typo(name_of(words)) else 0
        meant = self._value_spellings.nearest(key, slips)
        return ([self._values[meant]], "") if meant else ([], words)

    def is_a_name(self, words: str) -> bool:
        return letters_of(name_of(words)) in self._names

    def name(self, words: str, relations: Collection[str] = ()) -> list[Fact]:
        """Find a name in all its roles: whole, misspelt, or by a word that only it is known by.

        Where a word fits several names, those that have one of `relations` come first.
        """
        name = name_of(_POSSESSIVE.sub("", words))
        if facts := self._names.get(letters_of(name)) or self._values.get(key_of(name)):
            return facts
        if " " not in name:
            return self._by_one_word(name, relations)
        return self._names.get(self._respelt(name), [])

    def relations_of(self, role: str | None) -> list[str]:
        """Give the relations for a role that the tagger has found, such as `author`."""
        if role == MAKER:
            return self.makers
        if role in (GENRE, YEAR):
            return [r for r in self.attribute_names if r == (self.kind if role == GENRE else YEAR)]
        # Some catalogues of books have their authors in the column `director`.
        if role == AUTHOR and not self._of_role[AUTHOR] and not self._of_role[CAST]:
            return self._of_role[DIRECTOR]
        return self._of_role.get(role or "", [])

    @staticmethod
    def role_named(words: str) -> str | None:
        """Give the role of which these words are the usual name, such as `cast` for "actors"."""
        return next((r for r, names in _ROLES.items() if re.fullmatch(names, words.lower())), None)

    def in_role(self, facts: Iterable[Fact], role: str | None) -> list[Fact]:
        """Keep those of a name's facts that fit the role which a text gives it."""
        facts, relations = list(facts), self.relations_of(role)
        if fitting := [fact for fact in facts if fact.relation in relations]:
            return fitting
        if role in (None, MAKER):
            return facts
        # A column such as `narrator` has no role of its own, and companies are credited loosely.
        loose = (
            [r for each in _COMPANIES for r in self._of_role[each]] if role in _COMPANIES else []
        )
        return [f for f in facts if f.relation in loose or f.relation not in self.people]

    def attribute(self, words: str, among: Collection[str] | None = None) -> str | None:
        """Find the attribute whose name is among some words, or that alone has one of them."""
        pieces, among = name_of(words).split(), self.attribute_names if among is None else among
        for size in range(len(pieces), 0, -1):
            for at in range(len(pieces) - size + 1):
                if (
                    found := self._attributes.get(key_of(" ".join(pieces[at : at + size])))
                ) in among:
                    return found
        keys = {key_of(piece) for piece in pieces if not is_everyday(piece)}
        alike = [name for name in among if keys & {*map(key_of, name.split())}]
        return alike[0] if len(alike) == 1 else None

    @property
    def attribute_names(self) -> Collection[str]:
        return self._attributes.values()

    @cached_property
    def _kinds(self) -> list[str]:
        return [fact.value for fact in self.index.facts if fact.relation == self.kind]

    @cached_property
    def _kinds_by_noun(self) -> dict[str, list[Fact]]:
        """The kinds by their last word: a frying pan is a pan. But not each movie is a TV movie."""
        found = defaultdict(list)
        for fact in (fact for fact in self.index.facts if fact.relation == self.kind != GENRE):
            found[key_of(fact.value.rpartition(" ")[2])].append(fact)
        return dict(found)

    @cached_property
    def _values(self) -> dict[str, list[Fact]]:
        found = defaultdict(list)
        for fact in (fact for fact in self.index.facts if fact.relation not in self.credits):
            found[key_of(fact.relation if fact.value == YES else fact.value)].append(fact)
        return {key: facts for key, facts in found.items() if key and key != key_of("false")}

    @cached_property
    def _names(self) -> dict[str, list[Fact]]:
        found = defaultdict(list)
        for fact in (fact for fact in self.index.facts if fact.relation in self.credits):
            found[letters_of(name_of(fact.value))].append(fact)
        return {key: facts for key, facts in found.items() if key}

    @cached_property
    def _spellable(self) -> tuple[dict[str, str], set[str]]:
        """What each key stands for, and the keys with which a longer one begins."""
        kinds, starts = dict.fromkeys(self._attributes, "attribute"), set[str]()
        names = [facts[0].value for facts in self._names.values()]
        kinds |= dict.fromkeys(map(key_of, names), "name") | dict.fromkeys(self._values, "value")
        for words in (*self.attribute_names, *(fact.value for fact in self.index.facts)):
            starts.update(accumulate(map(_stem, WORD.findall(words)[:-1])))
        return kinds, starts

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        """The names that begin or end with each word."""
        found = defaultdict(list)
        for key, facts in self._names.items():
            words = joined_initials(name_of(facts[0].value)).removesuffix(" jr").split()
            for word in {words[0], words[-1]}:
                found[word].append(key)
        return dict(found)

    @cached_property
    def _value_spellings(self) -> Spellings:
        return Spellings(self._values)

    @cached_property
    def _name_spellings(self) -> Spellings:
        return Spellings(sorted(self._names, key=lambda key: -self._n_credits(key)))

    @cached_property
    def _surname_spellings(self) -> Spellings:
        names = (self._names[key][0].value for key in self._names if self._is_well_known(key))
        return Spellings(name_of(name).split()[-1] for name in names)

    def _is_well_known(self, key: str) -> bool:
        return self._n_credits(key) >= _CREDITS_OF_A_KNOWN_NAME

    def _n_credits(self, key: str, relations: Collection[str] = ()) -> int:
        facts = (f for f in self._names[key] if not relations or f.relation in relations)
        return sum(len(self.index.facts[fact]) for fact in facts)

    def _respelt(self, name: str) -> str:
        """Find the key of a misspelt name. A rightly spelt stranger must not become a namesake."""
        key, words = letters_of(name), name.split()
        meant = self._name_spellings.nearest(key, slips_allowed(key, _LETTERS_FOR_SLIPS))
        if not meant:
            return ""
        wrong = set(words).difference(name_of(self._names[meant][0].value).split())
        is_a_typo = all(may_be_a_typo(word) and word not in self._by_word for word in wrong)
        n_credits, is_near = self._n_credits(meant), OSA.distance(key, meant) == 1
        signs = is_a_typo + is_near + (n_credits >= _CREDITS_OF_A_KNOWN_NAME)
        return meant if signs >= 2 and n_credits > 1 else ""

    def _by_one_word(self, word: str, relations: Collection[str]) -> list[Fact]:
        """Find who goes by a surname or a first name: one with twice the credits of any other."""
        if word not in self._by_word and may_be_a_typo(word):
            word = (
                self._surname_spellings.nearest(word, slips_allowed(word, _LETTERS_FOR_SLIPS)) or ""
            )
        keys = self._by_word.get(word, [])
        counts = +Counter({key: self._n_credits(key, relations) for key in keys})
        ranked = (counts or Counter({key: self._n_credits(key) for key in keys})).most_common(2)
        if not ranked or (len(ranked) > 1 and ranked[0][1] < 2 * ranked[1][1]):
            return []
        is_telling = (
            rarity(word) >= _RARITY_OF_A_SURNAME or ranked[0][1] >= _CREDITS_OF_A_KNOWN_NAME
        )
        return self._names[ranked[0][0]] if is_telling else []
