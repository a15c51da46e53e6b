"""How a batch of slow envs learns, in the middle of a step, that the engine has given up waiting for it."""

from collections.abc import Callable

# It raises Error once the work should be abandoned. The engine puts its own function here when it opens an env.
stop_if_asked: Callable[[], None] = lambda: None  # noqa: E731
