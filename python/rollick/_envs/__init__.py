"""Adapts Python envs and games to the engine. The extension imports these modules, so they must not import it."""
