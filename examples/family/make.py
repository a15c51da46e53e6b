"""Writes the facts of this folder: three generations of a few families, with a fifth of the facts held out.

They are also the built-in graph `demo`. Stored runs on it resume only while they stay as they are.
"""

import itertools
import random
from dataclasses import dataclass, field
from pathlib import Path

WOMEN = "ann bea cleo dora eve fay gail hana iris june kay lena mia nora opal pia rosa sue tess una vera wren yara zoe"
MEN = "abe bob carl dan eli finn gus hal ian joe karl leo max ned otto paul ray sam tom uri vic walt yuri zack"
RELATIONS = {  # A woman's word, and a man's.
    "parent": ("mother", "father"),
    "child": ("daughter", "son"),
    "sibling": ("sister", "brother"),
    "spouse": ("wife", "husband"),
    "parent's sibling": ("aunt", "uncle"),
    "sibling's child": ("niece", "nephew"),
}


@dataclass(eq=False)
class Person:
    name: str
    male: bool
    parents: list["Person"] = field(default_factory=list)
    spouse: "Person | None" = None


def population(chance: random.Random) -> list[Person]:
    names = [iter([name + suffix for suffix in ("", "2", "3", "4") for name in pool.split()]) for pool in (WOMEN, MEN)]
    everyone: list[Person] = []

    def born(male: bool, parents: list[Person]) -> Person:
        everyone.append(Person(next(names[male]), male, parents))
        return everyone[-1]

    def start_family(person: Person, generations: int) -> None:
        person.spouse = born(not person.male, [])
        person.spouse.spouse = person
        for child in [born(chance.random() < 0.5, [person, person.spouse]) for _ in range(chance.randint(2, 4))]:
            if generations > 1:
                start_family(child, generations - 1)

    for _ in range(8):
        start_family(born(False, []), 2)
    return everyone


def kinds(a: Person, b: Person) -> list[str]:
    """What a is to b."""

    def siblings(one: Person, other: Person) -> bool:
        return one is not other and any(parent in other.parents for parent in one.parents)

    holds = {
        "parent": a in b.parents,
        "child": b in a.parents,
        "sibling": siblings(a, b),
        "spouse": a.spouse is b,
        "parent's sibling": any(siblings(a, parent) for parent in b.parents),
        "sibling's child": any(siblings(b, parent) for parent in a.parents),
    }
    return [kind for kind, true in holds.items() if true]


def main() -> None:
    chance = random.Random(3)
    people = population(chance)
    ann = next(person for person in people if person.name == "ann")
    aunt = next(a for a in people if not a.male and any("parent's sibling" in kinds(a, b) for b in people))
    ann.name, aunt.name = aunt.name, ann.name  # The docs ask whose aunt she is.
    parts: dict[str, list[str]] = {"train": [], "valid": [], "test": []}
    for a, b in itertools.product(people, people):
        for kind in kinds(a, b):
            (part,) = chance.choices(list(parts), [8, 1, 1])
            parts[part].append(f"{RELATIONS[kind][a.male]}({a.name},{b.name}).\n")
    for part, lines in parts.items():
        (Path(__file__).parent / f"{part}.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
