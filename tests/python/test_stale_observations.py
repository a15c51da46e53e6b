ENV = """
import gymnasium


class Stale(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(9)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, moves=0):
        self.moves = moves

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.start, self.time = int(self.np_random.integers(4)), 0
        return self.start, {}

    def step(self, action):
        self.time += 1
        return self.start + self.moves * self.time, float(action), self.time == 5, False, {}
"""


def test_check_doubts_an_observation_that_only_a_reset_changes(command):
    (command.folder / "stale.py").write_text(ENV)
    assert "only when an episode starts" in command.run("check stale.py").stdout
    assert "doubtful" not in command.run("check stale.py env.moves=1").stdout
