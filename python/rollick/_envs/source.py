"""A Python env or game as the user gave it: by name, as a factory, or as an object."""

import tomllib
from dataclasses import dataclass
from typing import Any

from rollick._envs.game_adapter import GameAdapter
from rollick._envs.user_code import is_game
from rollick._errors import import_extra


@dataclass(frozen=True)
class EnvSource:
    name: str  # The name that the run stores. A "gym:" or "game:" name is enough to make the env again.
    given: Any = None  # The user's factory or env object.

    def open(self, options_toml: str) -> Any:
        """Makes the adapter. The engine calls this."""
        options = tomllib.loads(options_toml).get("env", {})
        if self.name.startswith("game:") or is_game(self.given):
            return GameAdapter(self.name, self.given, options)
        import_extra("gymnasium", self.name)
        from rollick._envs.env_adapter import EnvAdapter  # Imported late because it needs Gymnasium, an extra.

        return EnvAdapter(self.name, self.given, options)
