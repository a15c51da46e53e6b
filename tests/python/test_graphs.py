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
