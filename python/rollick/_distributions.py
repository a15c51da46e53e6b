"""What a network's outputs say: the distribution of an action, and a value in the env's units."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollick._checks import count
from rollick._errors import InputError
from rollick._layout import Floats, Layout, nest, walk

Doubles = NDArray[np.float64]


class Gaussian(NamedTuple):
    """The mean and the standard deviation of continuous actions, in the env's units."""

    mean: Doubles
    std: Doubles


def softmax(logits: Doubles) -> Doubles:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def gaussian_of(head: dict[str, Any], mean: Doubles, std: Doubles) -> Gaussian:
    """That of a clipped head is before the clipping, and that of a squashed head is after the tanh."""
    if head["kind"] == "squashed_gaussian":
        draws = np.linspace(-7, 7, 561)
        density = softmax(-(draws**2) / 2)
        squashed = np.tanh(mean[..., None] + std[..., None] * draws)
        mean = squashed @ density
        std = np.sqrt((squashed - mean[..., None]) ** 2 @ density)
    scale = np.array(head.get("scale", 1.0))
    return Gaussian(np.array(head.get("offset", 0.0)) + scale * mean, scale * std)


def distribution_of(layout: Layout, head: dict[str, Any], outputs: Floats, flags: Floats | None) -> Any:
    """In the structure of the action space. `outputs` has the logits, the means and the log deviations."""
    batch, parts = outputs.shape[:-1], len(layout.flat.choices)
    logits, means, log_stds = np.split(
        outputs.astype(float), np.cumsum([layout.choices, len(layout.flat.low)]), axis=-1
    )
    if flags is not None:
        logits[flags.reshape(logits.shape) == 0] = -np.inf
    choices = [softmax(part) for part in np.split(logits, np.cumsum(layout.flat.choices), axis=-1)[:parts]]
    reals = gaussian_of(head, means, np.exp(log_stds))

    def leaves() -> Iterator[Any]:
        for leaf, (_, node) in zip(layout.actions.leaves, walk(layout.actions.node), strict=True):
            if node["space"] == "Box":
                own = slice(leaf.span.start - parts, leaf.span.stop - parts)
                yield Gaussian(*(each[..., own].reshape(batch + leaf.shape) for each in reals))
            else:
                yield choices[leaf.span.start] if node["space"] == "Discrete" else choices[leaf.span]

    return nest(layout.actions.node, leaves())


def value_map(description: dict[str, Any], step: Any, batch: tuple[int, ...]) -> tuple[float, Doubles]:
    """The scale and the offset that take the network's value to the env's units."""
    if description["algorithm"] in ("alphazero", "muzero", "q-learning"):
        return 1.0, np.zeros(())
    if "value" not in description:
        raise InputError(
            "this policy has no value in known units: it has learnt none, or its file is from before they were kept; "
            "training it on gives one"
        )
    units = description["value"]
    length = units.get("length", 0)
    if length == 0:
        return units["scale"], np.array(units["offset"])
    if step is None and length > 1:
        raise InputError(
            f"every episode of this env takes {length} steps, and the value depends on how many are left; pass step=, "
            "the number that have been taken"
        )
    if np.shape(step) not in ((), batch):
        raise InputError(f"step takes one number, or one for each observation, but has the shape {np.shape(step)}")
    taken = [count("step", each, length) for each in np.ravel(0 if step is None else step).tolist()]
    before_last = length - 1 - np.reshape(taken, np.shape(step))
    discounts = units["gamma"] ** np.arange(length)
    earlier = np.concatenate([[0], np.cumsum(discounts)])[before_last]
    return units["scale"], np.asarray(units["reward"] * earlier + units["last_reward"] * discounts[before_last])
