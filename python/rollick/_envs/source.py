"""A Python env or game as the user gave it: by name, as a factory, or as an object."""

import inspect
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rollick._envs.env_arguments import constructor_arguments
from rollick._envs.env_file import find_in_file, names_file
from rollick._envs.game_adapter import GameAdapter
from rollick._envs.user_code import GAME_PREFIXES, is_env, is_game
from rollick._errors import import_extra
from rollick._layout import IsImage


@dataclass(frozen=True)
class EnvSource:
    name: str  # The name that the run stores. All but a "python:" name are enough to make the env again.
    given: Any = None  # The user's factory or env object.

    def open(self, options_toml: str, notice: Callable[[str], None], cores: int, is_image: IsImage) -> Any:
        """Makes the adapter. The engine calls this, with its way to tell the user something and its usable cores."""
        options = tomllib.loads(options_toml).get("env", {})
        options["kwargs"] = constructor_arguments(options.get("kwargs", {}), self.name)
        given = self.resolved()
        if self.name.startswith(GAME_PREFIXES) or is_game(given):
            return GameAdapter(self.name, given, options)
        import_extra("gymnasium", self.name)
        from rollick._envs.env_adapter import EnvAdapter  # Imported late because it needs Gymnasium, an extra.

        return EnvAdapter(self.name, given, options, notice, cores, is_image)

    def resolved(self) -> Any:
        return find_in_file(self.name) if self.given is None and names_file(self.name) else self.given

    def constructor_names(self, parameter: str) -> bool:
        """Whether the env's constructor has a parameter of this name."""
        constructor = self.resolved()
        if isinstance(constructor, str) or (constructor is None and self.name.startswith("gym:")):
            import_extra("gymnasium", self.name)
            from rollick._envs.env_factory import look_up

            constructor, _ = look_up(constructor or self.name.removeprefix("gym:"), self.name)
        try:
            return not is_env(constructor) and parameter in inspect.signature(constructor).parameters
        except (TypeError, ValueError):
            return False
