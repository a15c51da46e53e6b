import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

SMALL = "train ppo proof ppo.envs=8 ppo.horizon=32 ppo.minibatch=128 network.hidden=[8] eval.every=512 eval.episodes=20"
ATOM = r"([^\s(),]+)\(([^,]+),([^)]+)\)"


def shared_graph(name):
    if "ROLLICK_DATA" not in os.environ:
        pytest.skip("ROLLICK_DATA is not set")
    return Path(os.environ["ROLLICK_DATA"]) / "graphs" / name


def write_graph(rollick, **parts):
    (rollick.folder / "g").mkdir(exist_ok=True)
    for part, text in parts.items():
        (rollick.folder / "g" / f"{part}.txt").write_text(text)


class Checker:
    """Holds a proof to a graph's own files, and gives its height."""

    def __init__(self, folder):
        text = (folder / "train.txt").read_text()
        self.facts = set(re.findall(ATOM, text)) or {(r, h, t) for h, r, t in map(str.split, text.splitlines())}
        self.rules = []
        for line in (folder / "rules.txt").read_text().splitlines():
            atoms = re.findall(ATOM, line.split(":", 2)[-1] if "->" in line else line.partition("%")[0])
            self.rules.append(atoms[-1:] + atoms[:-1] if "->" in line else atoms)

    def height(self, proof):
        atoms = [(each["relation"], each["head"], each["tail"]) for each in [proof, *proof["premises"]]]
        assert any(self.is_instance(rule, atoms) for rule in self.rules) if proof["rule"] else atoms[0] in self.facts
        return max(map(self.height, proof["premises"]), default=-1) + 1

    @staticmethod
    def is_instance(rule, atoms):
        if [atom[0] for atom in rule] != [atom[0] for atom in atoms]:
            return False
        pairs = {(general[i], ground[i]) for general, ground in zip(rule, atoms, strict=True) for i in (1, 2)}
        return len(pairs) == len(dict(pairs))


@pytest.mark.parametrize("name", ["wn18rr", "family"])
def test_complete_search_gives_every_published_height(rollick, name):
    graph = shared_graph(name)
    lines = [line.rsplit("\t", 1) for line in (graph / "test_heights.tsv").read_text().splitlines()]
    (rollick.folder / "q").write_text("\n".join(query for query, _ in lines))
    found = rollick.json("prove --queries q --height 3", graph)["queries"]
    checker = Checker(graph)
    assert [checker.height(each["proof"]) if each["proved"] else -1 for each in found] == [int(n) for _, n in lines]
    for (query, _), proof in zip(lines, (each["proof"] for each in found), strict=True):
        assert not proof or query.split("\t") == [proof["head"], proof["relation"], proof["tail"]]


@pytest.mark.parametrize(("name", "given", "mined"), [("family", 0.95, 0.98), ("wn18rr", 0.37, 0.485)])
def test_confidence_ranks_the_public_graphs(rollick, name, given, mined):
    graph = shared_graph(name)
    assert rollick.json("rank", graph)["mrr"] > given
    rollick.run("mine --out mined", graph)
    assert rollick.json("rank --rules mined", graph)["mrr"] > mined


def test_the_preset_learns_which_rules_to_trust_and_its_proofs_hold(rollick, repository):
    rollick.run("train ppo proof --steps 600k run.schedule_steps=600k --out run")
    ranked = rollick.json("rank demo --policy run")
    untrained, confidence = ranked["baselines"]
    assert (untrained["scorer"], confidence["scorer"]) == ("untrained", "confidence")
    assert ranked["mrr"] > max(0.9, untrained["mrr"])
    assert ranked["mrr"] >= confidence["mrr"]
    assert ranked["proved"] > 0.9
    assert ranked["corrupted_proved"] < 0.02
    assert rollick.json("eval run")["proved"] == ranked["proved"]
    assert rollick.json("rank demo --policy run --threads 3")["mrr"] == ranked["mrr"]

    family = repository / "examples/family"
    found = rollick.json("prove demo aunt(ann,?) --policy run")
    scores = [answer["score"] for answer in found["queries"][0]["answers"]]
    assert len(scores) > 1
    assert scores == sorted(scores, reverse=True)
    found = rollick.json("prove demo --policy run --queries", family / "test.txt")["queries"]
    checker = Checker(family)
    assert sum(checker.height(each["proof"]) > 0 for each in found if each["proved"]) > 0.9 * len(found)


def test_ranks_are_filtered_and_ties_get_their_mean(rollick):
    write_graph(
        rollick,
        train="p(a,b).\np(a,c).\np(a,d).\nq(a,d).\np(e,f).",
        test="q(a,b).\nq(e,a).\nq(a,b).",
        rules="q(X,Y) :- p(X,Y).",
    )
    # b ties with c; a leads; then a is behind f among 6 entities, and e is among 6 with no candidate.
    ranked = rollick.json("rank g")
    assert ranked["mrr"] == pytest.approx((1 / 1.5 + 1 + 1 / 4 + 1 / 3.5) / 4)
    assert (ranked["hits_at_1"], ranked["hits_at_3"], ranked["hits_at_10"]) == (0.25, 0.5, 1)
    assert "all 6 entities" in ranked["protocol"]
    assert rollick.json("rank g --negatives 50")["mrr"] == ranked["mrr"]
    sampled = rollick.json("rank g --negatives 1")
    assert (sampled["hits_at_3"], sampled["negatives"]) == (1, 1)
    assert "1 sampled negatives" in rollick.run("rank g --negatives 1").stdout


def test_training_never_uses_the_querys_own_fact_and_pays_by_truth(rollick):
    chain = "".join(f"p({i},{i + 1}).\n" for i in range(50))
    write_graph(rollick, train=chain, rules="p(X,Y) :- p(Y,X).")
    rollick.run(f"{SMALL} env.graph=g env.prune_seen=false env.corrupted=0 --steps 1024 --out own")
    assert all(row["proof/true_proved"] == 0 for row in rollick.metrics("own"))
    assert any(row["proof/too_deep"] > 0 for row in rollick.metrics("own"))

    write_graph(rollick, rules="p(X,Y) :- p(Z,X), p(Y,Z).")  # Two steps back, which is never a fact.
    rollick.run(f"{SMALL} env.graph=g env.near=1 env.penalty=3 --steps 1024 --out false")
    assert rollick.metrics("false")[0]["proof/corrupted_proved"] > 0
    assert rollick.json("eval false --episodes 2000 --stochastic")["min_return"] == -3


def test_a_run_resumes_exactly_and_reports_its_limits_and_its_time(rollick, repository):
    shutil.copytree(repository / "examples/family", rollick.folder / "g")
    train = f"{SMALL} env.graph=g env.max_successors=3 env.max_goals=3"
    limits = rollick.json(f"{train} --steps 2048 --out whole --threads 1")["limits"]
    rollick.run(f"{train} --steps 1024 --out parts --threads 3")
    rollick.run("resume parts --steps 2048")
    assert rollick.outcome("whole") == rollick.outcome("parts")
    assert 0 < limits["truncated_states"] < limits["dropped_successors"]
    assert limits == {name: sum(row[f"proof/{name}"] for row in rollick.metrics("whole")) for name in limits}
    assert "env.max_successors cut" in rollick.run("rank g --policy whole").stdout
    assert rollick.json("rank g --policy whole env.max_depth=1")["limits"]["too_deep"] > 0
    profile = (rollick.folder / "whole/profile.json").read_text()
    assert all(f'"{zone}"' in profile for zone in ("look-up", "unification", "hashing", "deduplication"))

    rollick.run(f"{train} --init whole --steps 1")
    write_graph(rollick, rules="aunt(X,Y) :- niece(Y,X).")
    assert "has changed" in rollick.refuses("resume whole --steps 4096")
    assert "other relations or rules" in rollick.refuses(f"{train} --init whole")
    assert "other rules" in rollick.refuses("rank g --policy whole --rules g/rules.txt")
    assert rollick.json("rank g --policy whole")["mrr"] > 0.3
    write_graph(rollick, valid="cousin(ann,bob).")
    assert "other relations" in rollick.refuses("eval whole")


def test_a_lone_file_goes_from_mining_to_a_proof_by_the_printed_commands(rollick, repository):
    triples = re.findall(ATOM, (repository / "examples/family/train.txt").read_text())
    (rollick.folder / "all.csv").write_text("head,relation,tail\n" + "".join(f"{h},{r},{t}\n" for r, h, t in triples))
    assert "rollick mine" in rollick.refuses("rank all.csv")
    done = rollick.run("mine all.csv env.split_seed=4 --out mined")
    assert (rollick.folder / "mined").read_text() == rollick.run("mine all.csv env.split_seed=4").stdout
    for expected in ("MRR", "is a fact"):
        done = rollick.run("", *shlex.split(done.stdout.splitlines()[-1])[2:])
        assert expected in done.stdout
    assert rollick.json("rank all.csv env.split_seed=4 --rules mined")["mrr"] > 0.8
    assert rollick.json(f"{SMALL} env.graph=all.csv env.rules=mined --steps 1")["steps"] == 256
    rollick.run("mine all.csv --length 1 --out mined")
    (rollick.folder / "theirs").write_text("2\t1\t0.5\taunt(X,Y) <= niece(Y,X)\n")
    assert "not overwritten" in rollick.refuses("mine all.csv --out theirs")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("prove demo", "--queries FILE"),
        ("prove demo aunt(anne,?)", "did you mean 'ann"),
        ("prove demo ant(ann,?)", "did you mean 'aunt'"),
        ("rank nowhere", "there is no graph"),
        ("rank demo --split train", "valid or test"),
        ("rank demo --negatives 0", "--negatives"),
        ("mine demo --min-confidence 2", "from 0 to 1"),
        ("mine demo --seconds 0", "above 0"),
        ("prove demo aunt(ann,?) --missing 3", "one of"),
        ("train ranker cartpole", "env.graph=GRAPH"),
        ("train ranker proof ranker.width=20", "multiple of 16"),
        ("train muzero proof", "only ppo"),
        ("train q-learning proof", "only ppo"),
        ("train alphazero proof", "game"),
        ("train ppo proof env.max_steps=5", "env.max_depth"),
        ("train ppo proof network.hidden=[]", "cannot be empty"),
    ],
)
def test_what_cannot_work_is_refused(rollick, words, message):
    assert message in rollick.refuses(words)


def test_the_benchmark_takes_any_graph(rollick):
    results = rollick.json("bench proof-steps env.graph=demo --repeats 1")["results"]
    assert results[0]["unit"] == "steps/s"
    assert results[1]["value"] > 2


def test_a_stored_run_goes_on(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/proof-run-v1", rollick.folder / "run")
    assert rollick.json("eval run")["proved"] > 0.85
    assert rollick.json("rank demo --policy run")["mrr"] == pytest.approx(0.9615, abs=1e-3)  # As version 1 ranked.
    rollick.run(f"resume run --steps {rollick.metrics('run')[-1]['step'] + 1}")
    assert rollick.metrics("run")[-1]["proof/true_proved"] > 0.6


@pytest.mark.parametrize(
    "names",
    [
        ("train.txt", "dev.txt", "test.txt"),
        ("Train.tsv", "val.tsv", "test.tsv.txt"),
        ("kg_train.csv", "kg_validation.csv", "kg_test.csv"),
    ],
)
def test_splits_are_found_under_their_usual_names(rollick, names):
    write_graph(rollick, rules="likes(X,Y) :- knows(X,Y).", notes="")
    facts = ["ann,knows,bob\nann,knows,cat\neve,likes,bob", "ann,likes,cat", "ann,likes,bob"]
    for name, text in zip(names, facts, strict=True):
        (rollick.folder / "g" / name).write_text(text)
    assert rollick.json("rank g")["mrr"] == 1
    assert f"{names[1]} as valid, {names[2]} as test; not read as facts: notes.txt" in rollick.run("rank g").stderr


def test_two_files_for_one_split_are_refused(rollick):
    write_graph(rollick, train="a,p,b", dev="a,p,c", val="a,p,d")
    assert "any of dev.txt, val.txt may be the valid facts" in rollick.refuses("mine g")


def test_a_run_of_version_1_goes_on_ignoring_dev_txt(rollick):
    write_graph(rollick, train="a,p,b\nb,p,a\nb,p,c", dev="a,q,c", test="c,p,b", rules="p(X,Y) :- p(Y,X).")
    (rollick.folder / "c.toml").write_text("version = 1")
    rollick.run(f"{SMALL} env.graph=g --steps 256 --config c.toml --out old")
    assert "not read as facts: dev.txt" in rollick.run("rank g --policy old").stderr
    rollick.run(f"{SMALL} env.graph=g --steps 256 --out new")
    assert "dev.txt as valid" in rollick.run("rank g --policy new").stderr


@pytest.mark.parametrize("relation", ["a=b", "-->", "-r", "env.x=1", "#is", "it's"])
def test_the_next_command_of_rank_runs_whatever_the_relation(rollick, relation):
    quoted = relation.replace("'", "''")
    write_graph(rollick, train="a\tp\tb", test=f"a\t{relation}\tb", rules=f"'{quoted}'(X,Y) :- p(X,Y).")
    words = shlex.split(rollick.run("rank g").stdout.splitlines()[-1])
    assert "1 answer" in rollick.run(words[2], *words[3:]).stdout


def test_a_policy_acts_by_a_few_mined_rules_and_ranks_by_all(rollick):
    rollick.run("mine demo --out mined")
    assert "rules are actions" in rollick.run(f"{SMALL} env.rules=mined env.max_rules=2 --steps 256 --out run").stderr
    assert rollick.metrics("run")[0]["proof/successors"] < 6
    ranked = rollick.json("rank demo --policy run")
    assert ranked["mrr"] >= ranked["baselines"][1]["mrr"] == rollick.json("rank demo --rules mined")["mrr"]
    assert rollick.json("rank demo --policy run --rules mined") == ranked
    assert rollick.json("prove demo aunt(ann,?) --policy run")["height"] == 1
    (rollick.folder / "mined").unlink()
    assert "only the policy's own" in rollick.run("rank demo --policy run").stderr
