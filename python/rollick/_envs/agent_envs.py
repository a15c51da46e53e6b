"""Steps one PettingZoo env, which has a row of the step buffer for each possible agent."""

from collections.abc import Mapping
from typing import Any

from rollick._envs.info_statistics import InfoSums, add_info
from rollick._envs.single_env import SingleEnv, as_reward, write_outcome
from rollick._envs.step_buffer import ACTING, REWARD, TERMINATED, TRUNCATED, BatchConfig, unpack
from rollick._errors import BadValueError
from rollick._layout import Floats


class AgentEnv(SingleEnv):
    def __init__(self, config: BatchConfig, rows: Floats, actions: Floats, sums: InfoSums) -> None:
        super().__init__(config, rows, actions, sums)
        self.indices = {agent: index for index, agent in enumerate(config.agents or ())}

    def index_of(self, agent: Any) -> int:
        if agent not in self.indices:
            raise BadValueError(f"the agent {agent!r}, which is not in possible_agents")
        return self.indices[agent]

    def action_of(self, index: int) -> Any:
        return self.config.rows[index].layout.actions.read(self.actions[index])

    def write_inputs(self, index: int, observation: Any, info: Any, final: bool = False) -> None:
        columns = self.config.rows[index]
        columns.write(self.rows[index, columns.final_inputs if final else columns.inputs], observation, info)


class ParallelEnv(AgentEnv):
    """A row acts while its agent is in `agents`. An agent that is done and still there has respawned."""

    def reset(self, seed: int | None) -> None:
        observations, infos = unpack(self.env.reset(seed=seed, **self.reset_keywords), "reset")
        self.steps, self.finished = 0, False
        if not self.env.agents:
            raise BadValueError("no agents after a reset")
        self.write_agents(observations, infos)

    def write_agents(self, observations: Any, infos: Any) -> None:
        self.rows[:, ACTING] = 0
        for agent in self.env.agents:
            index = self.index_of(agent)
            self.write_inputs(index, self.observation_of(agent, observations), infos.get(agent))
            self.rows[index, ACTING] = 1

    @staticmethod
    def observation_of(agent: Any, observations: Any) -> Any:
        if not isinstance(observations, Mapping) or agent not in observations:
            raise BadValueError(f"no observation for the agent {agent!r}")
        return observations[agent]

    def step(self) -> bool:
        acting = {agent: index for agent, index in self.indices.items() if self.rows[index, ACTING]}
        result = self.env.step({agent: self.action_of(index) for agent, index in acting.items()})
        observations, rewards, terminations, truncations, infos = unpack(result, "step")
        self.last_info = infos
        present = set(self.env.agents)
        going_on = set(present)
        self.rows[:, :ACTING] = 0
        for agent, index in acting.items():
            truncated = truncations.get(agent, False)
            terminated = terminations.get(agent, False) or (agent not in present and not truncated)
            truncated = truncated or self.at_limit()
            write_outcome(self.rows[index], rewards.get(agent, 0.0), terminated, truncated)
            if self.config.training:
                add_info(self.sums, infos.get(agent) or {}, terminated or truncated)
            if truncated and not terminated:
                self.write_inputs(index, self.observation_of(agent, observations), infos.get(agent), final=True)
            if terminated or truncated:
                going_on.discard(agent)
        # Many envs leave `agents` as it is when all are done, so that is the end and not a respawn of everyone.
        if self.at_limit() or not going_on:
            return True
        for agent in present.difference(acting):
            self.rows[self.index_of(agent), REWARD] = as_reward(rewards.get(agent, 0.0))
        self.write_agents(observations, infos)
        return False


class TurnBasedEnv(AgentEnv):
    """An AEC env. One row acts in each step, and gets the rewards for that action when its next turn comes."""

    def reset(self, seed: int | None) -> None:
        self.env.reset(seed=seed, **self.reset_keywords)
        self.steps, self.finished = 0, False
        self.playing: set[Any] = set()  # The agents that have acted and are not done.
        if not self.env.agents:
            raise BadValueError("no agents after a reset")
        observation, *_, info = self.env.last()
        self.start_turn(observation, info)

    def start_turn(self, observation: Any, info: Any) -> None:
        self.turn = self.index_of(self.env.agent_selection)
        self.write_inputs(self.turn, observation, info)
        self.rows[:, ACTING] = 0
        self.rows[self.turn, ACTING] = 1

    def end_stay(self, agent: Any, terminated: bool, observation: Any) -> None:
        index = self.index_of(agent)
        self.rows[index, TERMINATED if terminated else TRUNCATED] = 1
        self.playing.discard(agent)
        if not terminated:
            columns = self.config.rows[index]
            final_inputs = self.rows[index, columns.final_inputs]
            final_inputs[:] = 1  # Out of turn, an agent's own mask allows nothing.
            columns.layout.observation.write(observation, final_inputs)

    def step(self) -> bool:
        env = self.env
        self.playing.add(env.agent_selection)
        env.step(self.action_of(self.turn))
        self.rows[:, :ACTING] = 0
        done = set()
        while env.agents:
            agent = env.agent_selection
            observation, reward, terminated, truncated, info = env.last()
            self.last_info[agent] = info
            if (terminated or truncated) and agent in done:
                raise BadValueError(f"the agent {agent!r} again after it was done; call _was_dead_step to remove it")
            self.rows[self.index_of(agent), REWARD] += as_reward(reward)
            if self.config.training and info:
                add_info(self.sums, info, terminated or truncated)
            if not (terminated or truncated):
                self.start_turn(observation, info)
                break
            self.end_stay(agent, terminated, observation)
            done.add(agent)
            env.step(None)
        for agent in self.playing.difference(env.agents):
            self.end_stay(agent, True, None)
        if self.at_limit():
            self.truncate()
        return self.at_limit() or not env.agents

    def truncate(self) -> None:
        for agent in tuple(self.playing):
            if agent != self.env.agent_selection:  # `last` gives the rewards only of the agent whose turn it is.
                self.rows[self.indices[agent], REWARD] += as_reward(self.env.unwrapped._cumulative_rewards[agent])
            self.end_stay(agent, False, self.env.observe(agent))
