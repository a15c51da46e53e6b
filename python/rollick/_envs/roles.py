"""Groups the agents of an env into roles. The agents of a role share a policy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rollick._envs.step_buffer import Columns
from rollick._layout import Layout


@dataclass(frozen=True)
class Role:
    """The engine reads the attributes."""

    name: str  # Empty if the env has one role.
    agents: tuple[Any, ...]  # Empty for a Gymnasium env.
    columns: Columns
    first_row: int = 0  # Among the rows of one env.

    @property
    def layout(self) -> Layout:
        return self.columns.layout

    @property
    def has_masks(self) -> bool:
        return self.columns.masks is not None

    @property
    def rows(self) -> int:
        return len(self.agents) or 1

    @property
    def agent_names(self) -> list[str]:
        return [str(agent) for agent in self.agents] if self.name else []


def without_number(agent: Any) -> str:
    return re.sub(r"[ _-]*\d+$", "", str(agent))


def group_agents(env: Any, policy_per: str) -> dict[str, list[Any]]:
    """The agents of each role, by the role's name. An env's only role has the name ""."""
    keys: list[Any] = []
    groups: list[list[Any]] = []
    for agent in env.possible_agents:
        identity = {"spaces": None, "role": without_number(agent), "agent": agent}[policy_per]
        key = (identity, env.observation_space(agent), env.action_space(agent))
        if key not in keys:
            keys.append(key)
            groups.append([])
        groups[keys.index(key)].append(agent)
    stems = [without_number(group[0]) for group in groups]
    roles: dict[str, list[Any]] = {}
    for stem, group in zip(stems, groups, strict=True):
        # The name is also a file's name, and part of each metric's.
        name = re.sub(r"[^A-Za-z0-9_-]", "_", stem if stem and stems.count(stem) == 1 else str(group[0]))[:100]
        while not name or name.lower() in map(str.lower, roles):
            name += "_"
        roles[name if len(groups) > 1 else ""] = group
    return roles


def explain_roles(roles: list[Role]) -> Iterator[str]:
    if len(roles) > 1:
        sizes = ", ".join(f"{role.name} ({role.rows} agent{'s' * (role.rows > 1)})" for role in roles)
        yield f"each role has its own policy: {sizes}"
    for role in roles:
        if len(stems := dict.fromkeys(map(without_number, role.agents))) > 1:
            names = ", ".join(map(repr, list(stems)[:5]))
            yield f"{names} have the same spaces, so they share a policy; env.policy_per=role gives each its own"
