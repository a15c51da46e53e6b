"""Knowledge graphs: mining rules, proving queries and ranking facts.

graph = rollick.graphs.Graph("demo")
for answer in graph.prove("aunt(ann, ?)"):
    print(answer.proof)
print(graph.rank().mrr)

A graph is a folder, a file of triples or "demo". It may also be a list of (head, relation, tail) or a DataFrame, whose
rows are all training facts, or a dict of those with the keys "train", "valid" and "test".
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rollick import _native
from rollick._arguments import to_toml
from rollick._checks import PathLike, count
from rollick._errors import InputError
from rollick._policy import Policy, load
from rollick._triples import GraphLike, as_files, is_path

__all__ = ["Answer", "Graph", "Proof", "Ranking", "Rule", "mine"]


@dataclass(frozen=True)
class Rule:
    """A mined rule. Its body joins `predicted` pairs of entities, and its head is a fact for `support` of them."""

    rule: str
    predicted: int
    support: int
    confidence: float


@dataclass(frozen=True)
class Proof:
    """A fact, if `rule` is None; or else a rule's conclusion, with a proof of each atom of its body. `str` draws it."""

    relation: str
    head: str
    tail: str
    rule: str | None
    premises: tuple["Proof", ...]

    def __str__(self) -> str:
        lines = [f"{self.relation}({self.head},{self.tail})  {f'by {self.rule}' if self.rule else 'is a fact'}"]
        return "\n  ".join(lines + [line for premise in self.premises for line in str(premise).split("\n")])


@dataclass(frozen=True)
class Answer:
    proof: Proof
    height: int
    score: float | None  # What the answers are ordered by, if not by height.
    probability: float | None = None  # A ranker's, that the answer is true.
    other_proofs: tuple[Proof, ...] = ()


@dataclass(frozen=True)
class Ranking:
    scorer: str  # "policy", "untrained" or "confidence".
    protocol: str
    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    proved: float | None  # This field and the next three describe a policy's greedy rollouts; None without a policy.
    corrupted_proved: float | None
    near_proved: float | None
    limits: dict[str, int] | None
    baselines: tuple["Ranking", ...]


def _parse_proof(tree: dict[str, Any]) -> Proof:
    return Proof(tree["relation"], tree["head"], tree["tail"], tree["rule"], tuple(map(_parse_proof, tree["premises"])))


def _parse_answer(answer: dict[str, Any]) -> Answer:
    others = tuple(map(_parse_proof, answer["other_proofs"]))
    return Answer(_parse_proof(answer["proof"]), answer["height"], answer["score"], answer["probability"], others)


def _parse_ranking(row: dict[str, Any], protocol: str) -> Ranking:
    baselines = tuple(_parse_ranking(other, protocol) for other in row.get("baselines", ()))
    fields: dict[str, Any] = {name: row.get(name) for name in Ranking.__dataclass_fields__}
    fields.update(protocol=protocol, baselines=baselines)
    return Ranking(**fields)


def _limits(height: int | None, beam: int) -> tuple[int | None, int]:
    return None if height is None else count("height", height, 101), count("beam", beam, 10_001, least=1)


def mine(
    graph: GraphLike,
    out: PathLike | None = None,
    *,
    length: int | None = None,
    min_support: int = 2,
    min_confidence: float = 0.001,
    seconds: float | None = None,
    constants: bool = True,
    split_seed: int = 0,
    threads: int = 0,
    columns: str | None = None,
) -> list[Rule]:
    """Finds rules in the training facts, and writes them to `out` for `Graph(graph, rules=out)`.

    With `seconds`, it takes ever larger samples for up to that long. Without `constants`, every rule is a path.
    """
    if not isinstance(min_confidence, int | float) or not 0 <= min_confidence <= 1:
        raise InputError(f"min_confidence takes a number from 0 to 1, but got {min_confidence!r:.60}")
    if seconds is not None and not (isinstance(seconds, int | float) and seconds > 0):
        raise InputError(f"seconds takes a number above 0, but got {seconds!r:.60}")
    with as_files(graph) as path:
        found = _native.mine(
            to_toml({"env.columns": columns}, {"graph": path, "split_seed": split_seed}, {}),
            0 if length is None else count("length", length, 7, least=1),
            count("min_support", min_support, least=1),
            min_confidence,
            seconds,
            bool(constants),
            None if out is None else Path(out),
            count("threads", threads, 1025),
        )
    return [Rule(**rule) for rule in json.loads(found)["rules"]]


class Graph:
    """Facts to put questions to, with rules or with a trained policy. Keywords are env.* options."""

    def __init__(self, graph: GraphLike, *, policy: Policy | PathLike | None = None, **options: Any) -> None:
        self._given_splits = None if is_path(graph) else set(graph) if isinstance(graph, Mapping) else {"train"}
        if self._given_splits and policy is None and options.get("rules") is None:
            raise InputError("triples need rules=FILE, which graphs.mine(triples, FILE) writes, or a ranker as policy=")
        with as_files(graph) as path:
            settings = to_toml({f"env.{name}": value for name, value in options.items()}, {"graph": path}, {})
            if policy is None:
                self._native = _native.open_graph(settings)
            else:
                self._native = (policy if isinstance(policy, Policy) else load(policy))._native.open_graph(settings)

    def prove(self, query: str, *, height: int | None = None, beam: int = 4, top: int | None = None) -> list[Answer]:
        """The answers to a query such as "aunt(ann, bob)" or "aunt(ann, ?)", the best first. The list may be empty.

        With `top`, they are the query's facts and only so many likeliest others. For a ranker, that is 10 by default.
        """
        return self.prove_all([query], height=height, beam=beam, top=top)[0]

    def prove_all(
        self, queries: Iterable[str], *, height: int | None = None, beam: int = 4, top: int | None = None
    ) -> list[list[Answer]]:
        """`prove` for many queries, in one shared search."""
        if isinstance(queries, str):
            raise InputError("prove_all takes a list of queries; prove takes one")
        lines = list(queries)
        if not all(isinstance(line, str) for line in lines):
            raise InputError("a query is text, such as 'aunt(ann, ?)'")
        limits = (*_limits(height, beam), None if top is None else count("top", top, least=1))
        results = json.loads(self._native.prove("\n".join(lines), *limits))["queries"] if lines else []
        if len(results) != len(lines):
            raise InputError("each query must be one line, and not a blank one or a comment")
        return [[_parse_answer(answer) for answer in result["answers"]] for result in results]

    def missing(self, top: int = 100) -> list[Answer]:
        """The likeliest facts that are in no split of the graph, the best first. Each is its answer's `proof`."""
        results = json.loads(self._native.missing(count("top", top, 10**7, least=1)))["queries"]
        return [_parse_answer(result["answers"][0]) for result in results]

    def rank(
        self,
        split: str = "test",
        *,
        negatives: int | None = None,
        height: int | None = None,
        beam: int = 4,
        seed: int = 0,
        threads: int = 0,
    ) -> Ranking:
        """Filtered ranks of heads and tails, among all entities or among `negatives` sampled ones."""
        if self._given_splits and split in {"valid", "test"} - self._given_splits:
            raise InputError(f"there are no {split} facts to rank; give the graph as {{'train': ..., '{split}': ...}}")
        sampled = 0 if negatives is None else count("negatives", negatives, least=1)
        text = self._native.rank(
            str(split), sampled, count("seed", seed, 2**63), *_limits(height, beam), count("threads", threads, 1025)
        )
        report = json.loads(text)
        return _parse_ranking(report, report["protocol"])
