"""Shows and records the episodes of an evaluation."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rollick._errors import Error, InputError, import_extra
from rollick._recording import Recording
from rollick._renderer import Renderer


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")))


def show_in_window(frame: Any, title: str) -> None:
    pygame = import_extra("pygame", "showing an env")
    pygame.display.init()
    size = (frame.shape[1], frame.shape[0])
    window = pygame.display.get_surface()
    if window is None or window.get_size() != size:
        window = pygame.display.set_mode(size)
        pygame.display.set_caption(title)
    if any(event.type == pygame.QUIT for event in pygame.event.get()):
        pygame.display.quit()
        raise Error("the window was closed")
    window.blit(pygame.surfarray.make_surface(frame.swapaxes(0, 1)), (0, 0))
    pygame.display.flip()


class Viewer:
    """The engine calls `show` after each reset and step. A Python env's batch sets the mode and `draw`."""

    draw: Callable[[Sequence[float]], Any]

    def __init__(self, name: str, native: bool, render: bool, record: Path | None) -> None:
        self.name, self.render = name, render
        self.recording = Recording(record) if record else None
        self.shown_at = 0.0
        if native:
            self.draw = renderer = Renderer(name)
            self.choose_mode(renderer.metadata, ["rgb_array"])

    def choose_mode(self, metadata: dict[str, Any], offered: Sequence[str | None]) -> str:
        if self.recording:
            wanted = ["ansi" if self.recording.is_text else "rgb_array"]
        else:
            wanted = ["human", "rgb_array", "ansi"] if has_display() else ["ansi", "rgb_array", "human"]
        mode = next((mode for mode in wanted if mode in offered), None)
        if mode is None:
            found = ", ".join(filter(None, offered)) or "none"
            raise InputError(f"this needs the render_mode {' or '.join(wanted)}, but {self.name} offers {found}")
        if self.render and mode == "rgb_array" and not has_display():
            raise InputError("there is no display to show episodes on; record them to a file instead")
        self.mode, self.fps = mode, float(metadata.get("render_fps") or 30)
        return mode

    def show(self, observation: Sequence[float]) -> None:
        if self.mode == "human":
            return  # The env draws itself as it steps.
        frame = self.draw(observation)
        if self.mode == "rgb_array":
            frame = np.asarray(frame)
            if frame.ndim != 3 or frame.shape[2] not in (3, 4):
                raise Error(f"{self.name} drew a frame in the shape {frame.shape}, not (height, width, 3)")
            frame = frame[..., :3].astype(np.uint8, copy=False)
        if self.recording:
            self.recording.add(frame, self.fps)
        if not self.render:
            return
        if self.mode == "rgb_array":
            show_in_window(frame, self.name)
        else:
            print(frame, file=sys.stderr, flush=True)
        if self.mode == "rgb_array" or sys.stderr.isatty():
            time.sleep(max(0.0, self.shown_at + 1 / self.fps - time.monotonic()))
            self.shown_at = time.monotonic()

    def finish(self) -> None:
        if self.recording:
            self.recording.finish()
        if self.render and self.mode == "rgb_array":
            import_extra("pygame", "showing an env").display.quit()
