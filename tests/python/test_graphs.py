import pytest

import rollick
from rollick import graphs


def test_it_gives_what_the_commands_give(command, tmp_path):
    rules = graphs.mine("demo", tmp_path / "mined", length=2)
    assert (tmp_path / "mined").read_text() == command.run("mine demo --length 2").stdout
    assert rules[0].confidence == rules[0].support / rules[0].predicted
    graph = graphs.Graph("demo", rules=tmp_path / "mined")
    assert (
        graph.rank("valid", negatives=9).mrr
        == command.json("rank demo --rules mined --split valid --negatives 9")["mrr"]
    )
    answers = graphs.Graph("demo").prove("aunt(ann, ?)", height=2)
    printed = command.run("prove demo aunt(ann,?) --height 2").stdout
    assert answers[-1].height > 0
    assert all(str(answer.proof) in printed.replace("\n  ", "\n") for answer in answers)


def test_a_policy_is_trained_and_used(tmp_path):
    policy = rollick.train(
        "ppo", "proof", steps=200_000, env_kwargs={"graph": "demo"}, out=tmp_path / "run", quiet=True
    )
    graph = graphs.Graph("demo", policy=policy)
    ranking = graph.rank()
    assert ranking.proved > 0.8
    assert [other.scorer for other in ranking.baselines] == ["untrained", "confidence"]
    assert graph.prove("aunt(ann, ?)")[0].score == 1
    assert rollick.evaluate(policy).mean_return > 0.2
    with pytest.raises(rollick.Error, match="actions that its env lists"):
        policy.act([0.0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.prove("aunt(nobody, ?)"), "unknown entity"),
        (lambda graph: graph.prove("aunt(ann, ?)\naunt(?, ann)"), "one line"),
        (lambda graph: graph.prove_all("aunt(ann, ?)"), "a list"),
        (lambda graph: graph.prove("aunt(ann, ?)", height=-1), "height"),
        (lambda graph: graph.rank("all"), "valid or test"),
        (lambda graph: graphs.Graph("demo", rule="x"), "env.rules"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(rollick.InputError, match=message):
        call(graphs.Graph("demo"))


def odd_triples():
    names = ["#1", 'say "hi"', "a\tb", "x,y.", "% off", 7, "Zoë", "head"]
    pairs = [(first, second) for i, first in enumerate(names) for second in names[:i]]
    return [(a, "knows", b) for a, b in pairs] + [(b, "known by", a) for a, b in pairs[1:]]


def test_triples_come_from_a_list_or_a_data_frame(tmp_path):
    pandas = pytest.importorskip("pandas")
    triples = odd_triples()
    rules = graphs.mine(triples, tmp_path / "mined", length=1, constants=False)
    assert [(rule.predicted, rule.support) for rule in rules] == [(27, 27), (28, 27)]
    frame = pandas.DataFrame(triples, columns=["subject", "predicate", "object"])
    for same in (frame[["object", "subject", "predicate"]].assign(year=1.5), pandas.DataFrame(triples), iter(triples)):
        assert graphs.mine(same, length=1, constants=False) == rules
    (answer,) = graphs.Graph(frame, rules=tmp_path / "mined").missing()
    assert (answer.proof.head, answer.proof.relation, answer.proof.tail) == ("#1", "known by", 'say "hi"')


def test_a_ranker_learns_from_triples_and_its_run_resumes(tmp_path):
    triples = odd_triples()
    splits = {"train": triples[:-3], "test": triples[-3:]}
    policy = rollick.train(
        "ranker", "proof", 3000, env_kwargs={"graph": splits}, length=2, out=tmp_path / "run", quiet=True
    )
    graph = graphs.Graph(splits, policy=policy)
    assert graph.rank().mrr > 0.8
    (answer,) = graph.missing(1)
    assert (answer.proof.head, answer.proof.tail) == ("#1", 'say "hi"')
    assert 0 < answer.probability < 1
    assert rollick.resume(policy, steps=4000, quiet=True).steps > 0
    assert "ranker on proof" in policy._repr_html_()
    for call in (policy.act, policy.value, policy.probabilities):
        with pytest.raises(rollick.InputError, match="model of ranker"):
            call([0.0])
    with pytest.raises(rollick.InputError, match="no valid facts"):
        graph.rank("valid")


@pytest.mark.parametrize(
    ("triples", "message"),
    [
        ([("a", "p", "b"), ("a", "p")], "row 1 of the train facts"),
        ([("a", "p", None)], "a name is"),
        ([("a", "p", 1.0)], "a name is"),
        (["apb"], "a triple is"),
        ({"train": [("a", "p", "b")], "val": []}, "did you mean 'valid'"),
        ([], "no facts"),
        (3, "a list of triples"),
    ],
)
def test_bad_triples_are_refused(triples, message):
    with pytest.raises(rollick.InputError, match=message):
        graphs.mine(triples)
