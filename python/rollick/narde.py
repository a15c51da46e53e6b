"""Long Narde's rules over arrays of boards.

A board is 24 whole numbers, for the points 1 to 24 as the mover numbers them: the mover's checkers, or the opponent's
as a negative count. The rest of the 15 checkers are borne off. Boards may come in an array of any shape [..., 24].

`device` is "cpu", "cuda", "cuda:N" or "torch-cpu"; "auto" takes the one that measures fastest for the number of boards.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rollick import _native
from rollick._errors import InputError

__all__ = ["ACTIONS", "illegal_blocks", "rotate", "valid_actions"]

ACTIONS = 145  # The step from point p with the die d is (d - 1) * 24 + p - 1. The last is the pass.

_ROTATION, _BLOCKS, _VALID_ACTIONS = range(3)
_NO_TURNS = np.empty(0, np.int8)


def _as_int8(name: str, given: ArrayLike, width: int | None = None) -> NDArray[np.int8]:
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(f"{name} must have rows of one length") from error
    if array.dtype.kind not in "iu" or (width is not None and array.shape[-1:] != (width,)):
        shape = "" if width is None else f" of the shape [..., {width}]"
        raise InputError(f"{name} must be whole numbers{shape}, but got {array.dtype} of the shape {list(array.shape)}")
    if array.dtype != np.int8 and array.size > 0 and (array.min() < -15 or array.max() > 15):
        raise InputError(f"{name} has a number beyond 15")
    return array.astype(np.int8, order="C", copy=False)


def _run(
    operation: int, boards: NDArray[np.int8], turns: NDArray[np.int8], width: int, device: str
) -> NDArray[np.int8]:
    results = np.empty((*boards.shape[:-1], width), np.int8)
    _native.run_on_boards(
        operation, boards.reshape(-1, 24), turns.reshape(-1, 4), results.reshape(-1, width), str(device)
    )
    return results


def rotate(boards: ArrayLike, *, device: str = "auto") -> NDArray[np.int8]:
    """The same boards from the opponent's side."""
    return _run(_ROTATION, _as_int8("boards", boards, 24), _NO_TURNS, 24, device)


def illegal_blocks(boards: ArrayLike, *, device: str = "auto") -> NDArray[np.bool_]:
    """For each board, whether the mover holds six points in a row that no opposing checker has passed."""
    return _run(_BLOCKS, _as_int8("boards", boards, 24), _NO_TURNS, 1, device).view(np.bool_)[..., 0]


def valid_actions(
    boards: ArrayLike, dice: ArrayLike, *, played: ArrayLike = 0, from_head: ArrayLike = 0, device: str = "auto"
) -> NDArray[np.bool_]:
    """Flags [..., ACTIONS] for the actions that begin a legal way to finish the turn; none if it is over.

    `dice` is [..., 2]. Within a turn, `played` counts its steps so far, and `from_head` those that left the head. After
    one step of unequal dice, the second die is the one that is left. All three broadcast to the boards.
    """
    given = _as_int8("boards", boards, 24)
    turns = np.empty((*given.shape[:-1], 4), np.int8)
    parts = _as_int8("dice", dice, 2), _as_int8("played", played), _as_int8("from_head", from_head)
    try:
        turns[..., :2], turns[..., 2], turns[..., 3] = parts
    except ValueError as error:
        raise InputError(f"dice, played and from_head must fit boards of the shape {list(given.shape)}") from error
    return _run(_VALID_ACTIONS, given, turns, ACTIONS, device).view(np.bool_)
