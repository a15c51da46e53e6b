import csv
import io
import random
import shutil

import pytest

SMALL = "train ranker proof ranker.length=2 ranker.width=16 eval.episodes=100"


def write_people(folder, seed, prefix="p"):
    """Four in five people speak the language of the country that their town is in. Returns the facts in no file."""
    draw = random.Random(seed)
    train = [(f"{prefix}town{i}", "in", f"{prefix}land{i % 8}") for i in range(40)]
    train += [(f"{prefix}land{i}", "language", f"{prefix}tongue{i}") for i in range(8)]
    spoken = []
    for i in range(1500):
        town = draw.randrange(40)
        train.append((f"{prefix}{i}", "lives", f"{prefix}town{town}"))
        tongue = town if draw.random() < 0.8 else town + draw.randrange(1, 8)
        spoken.append((f"{prefix}{i}", "speaks", f"{prefix}tongue{tongue % 8}"))
    folder.mkdir()
    for name, facts in {"train": train + spoken[750:], "valid": spoken[:250], "test": spoken[250:500]}.items():
        (folder / f"{name}.txt").write_text("".join("\t".join(fact) + "\n" for fact in facts))
    return set(spoken[500:750])


def facts_in(path):
    return [tuple(line.split("\t")) for line in path.read_text().splitlines()]


def fact_of(proof):
    return proof["head"], proof["relation"], proof["tail"]


def test_a_ranker_learns_a_noisy_rule_and_carries_it_to_new_entities(rollick):
    write_people(rollick.folder / "g", 1)
    unseen = write_people(rollick.folder / "h", 2, prefix="q")
    rollick.run(
        "train ranker proof env.graph=g ranker.length=4 ranker.beam=32 ranker.candidates=64 ranker.step_facts=256"
        " ranker.width=16 eval.episodes=200 --steps 20k --out run"
    )
    train, test = set(facts_in(rollick.folder / "h/train.txt")), facts_in(rollick.folder / "h/test.txt")
    (rollick.folder / "q").write_text("".join(f"speaks({head},?)\n" for head, _, _ in test))
    queries = rollick.json("prove h --policy run --queries q --top 2")["queries"]
    best = [query["answers"][0] for query in queries]
    right = sum(fact_of(answer["proof"]) == fact for answer, fact in zip(best, test, strict=True)) / len(test)
    assert right > 0.72
    assert sum(answer["probability"] for answer in best) / len(best) == pytest.approx(right, abs=0.1)
    for answer in (answer for query in queries for answer in query["answers"]):
        for proof in (answer["proof"], *answer["other_proofs"]):
            at = proof["head"]
            for premise in map(fact_of, proof["premises"]):
                assert premise in train
                at = {premise[0]: premise[2], premise[2]: premise[0]}[at]
            assert at == proof["tail"]

    rows = list(csv.DictReader(io.StringIO(rollick.run("prove h --policy run --missing 100").stdout), delimiter="\t"))
    assert len(rows) == 100
    right = sum(fact_of(row) in unseen for row in rows)
    assert right > 40  # The rule is also wrong about one in five of those whose language is held out.
    assert sum(float(row["probability"]) for row in rows) == pytest.approx(right, abs=25)
    assert all(row["proof"].startswith(f"lives({row['head']},") for row in rows)


def test_rules_list_the_facts_that_no_split_has(rollick):
    unseen = write_people(rollick.folder / "g", 1)
    rollick.run("mine g --seconds 5 --no-constants --length 3 --out g/rules.txt")
    listed = rollick.run("prove g --missing 5000").stdout
    assert listed == rollick.run("prove g --missing 5000 --threads 3").stdout
    rows = list(csv.DictReader(io.StringIO(listed), delimiter="\t"))
    known = {fact for name in ("train", "valid", "test") for fact in facts_in(rollick.folder / f"g/{name}.txt")}
    assert not known & set(map(fact_of, rows))
    assert len(unseen & set(map(fact_of, rows))) > 180
    assert [float(row["score"]) for row in rows] == sorted((float(row["score"]) for row in rows), reverse=True)


@pytest.mark.parametrize("scorer", ["--policy run", "--rules mined"])
def test_the_ranks_are_those_of_the_answers_that_prove_lists(rollick, scorer):
    draw = random.Random(1)
    facts = list({(f"e{draw.randrange(25)}", f"r{draw.randrange(3)}", f"e{draw.randrange(25)}") for _ in range(90)})
    facts.sort(key=lambda fact: random.Random(str(fact)).random())
    (rollick.folder / "g").mkdir()
    for name, part in {"train": facts[30:], "valid": facts[:10], "test": facts[10:30]}.items():
        (rollick.folder / f"g/{name}.txt").write_text("".join("\t".join(fact) + "\n" for fact in part))
    rollick.run(f"{SMALL} env.graph=g --steps 512 --out run")
    rollick.run("mine g --no-constants --length 2 --min-support 1 --out mined")
    entities = {name for head, _, tail in facts for name in (head, tail)}
    asked = [(fact, side) for fact in facts[10:30] for side in (0, 2)]
    (rollick.folder / "q").write_text(
        "".join(f"{r}({h if side else '?'},{'?' if side else t})\n" for (h, r, t), side in asked)
    )
    total = 0
    for (fact, side), query in zip(
        asked, rollick.json(f"prove g --queries q --top 99 {scorer}")["queries"], strict=True
    ):
        scores = {fact_of(answer["proof"])[side]: answer["score"] for answer in query["answers"]}
        rivals = [scores.get(name, -1) for name in entities if (*fact[:side], name, *fact[side + 1 :]) not in facts]
        own = scores.get(fact[side], -1)
        total += 1 / (1 + sum(score > own for score in rivals) + rivals.count(own) / 2)
    assert rollick.json(f"rank g {scorer}")["mrr"] == pytest.approx(total / len(asked), abs=1e-3)


def test_a_run_resumes_exactly_on_any_threads(rollick):
    train = f"{SMALL} run.schedule_steps=2048 eval.every=1024"
    rollick.run(f"{train} --steps 2048 --out whole --threads 1")
    rollick.run(f"{train} --steps 1024 --out parts --threads 3")
    rollick.run("resume parts --steps 2048")
    assert rollick.outcome("whole") == rollick.outcome("parts")
    assert rollick.json("eval whole --episodes 100000")["mean_return"] == pytest.approx(
        rollick.json("rank demo --policy whole")["mrr"]
    )
    rollick.run("train ranker proof --init whole --steps 1 eval.episodes=0 --out more")
    assert rollick.json("rank demo --policy more")["mrr"] > 0.8
    rollick.run("report whole")


def test_training_hides_pairs_only_where_the_valid_facts_call_for_it(rollick):
    (rollick.folder / "g").mkdir()
    (rollick.folder / "g/train.txt").write_text("".join(f"p(a{i},b{i}).\nq(b{i},a{i}).\n" for i in range(100)))
    for valid, hidden in (("p(a{0},b{1}).\n", "pair"), ("p(b{0},a{0}).\n", "fact"), ("", "fact")):
        (rollick.folder / "g/valid.txt").write_text("".join(valid.format(i, i + 1) for i in range(50)))
        run = rollick.json(f"{SMALL} env.graph=g --steps 1")["run"]
        assert f'hide = "{hidden}"' in (rollick.folder / run / "config.toml").read_text()


def test_a_stored_ranker_ranks_goes_on_and_is_refused_where_it_cannot_work(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/ranker-run-v2", rollick.folder / "run")
    assert rollick.json("rank demo --policy run")["mrr"] > 0.9
    rollick.run(f"resume run --steps {rollick.metrics('run')[-1]['step'] + 1}")
    assert rollick.metrics("run")[-1]["train/loss"] < 1
    for words in ("export run --out a.onnx", "distill run", "train ppo proof --init run"):
        assert "takes no actions" in rollick.refuses(words)
    assert "takes no rules" in rollick.refuses("rank demo --policy run --rules none.txt")
    assert "no height" in rollick.refuses("rank demo --policy run --height 2")
    assert "ranker.width" in rollick.refuses("train ranker proof --init run ranker.width=32")
    (rollick.folder / "g").mkdir()
    (rollick.folder / "g/train.txt").write_text("sister(x,y).\nfather(y,z).")
    assert "aunt(x,z)  by" in rollick.run("prove g aunt(x,?) --policy run").stdout
    (rollick.folder / "g/train.txt").write_text("cousin(x,y).")
    assert "'cousin', which the policy was not trained with" in rollick.refuses("prove g cousin(x,?) --policy run")
