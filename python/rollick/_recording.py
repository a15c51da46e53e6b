"""Writes frames to a temporary file, and renames the file when it is complete."""

import os
import subprocess
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rollick._errors import Error, InputError, import_extra, write_failure

EVEN_SIDES = ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p"]
ENCODINGS = {
    # A palette for each frame, since one for all would keep every frame in memory.
    ".gif": ["-vf", "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"],
    ".mp4": EVEN_SIDES,
    ".webm": [*EVEN_SIDES, "-deadline", "realtime"],
}


def discard(partial: Path, encoders: list[subprocess.Popen[bytes]]) -> None:
    for encoder in encoders:
        encoder.kill()
        with suppress(OSError):
            encoder.communicate()
    partial.unlink(missing_ok=True)


class Recording:
    def __init__(self, path: Path) -> None:
        self.path, self.suffix = path, path.suffix.lower()
        if self.suffix not in (*ENCODINGS, ".txt") or path.is_dir():
            raise InputError(f"cannot record to {path}; expected a file that ends in {', '.join(ENCODINGS)} or .txt")
        self.is_text = self.suffix == ".txt"
        self.ffmpeg = "" if self.is_text else import_extra("imageio_ffmpeg", "recording").get_ffmpeg_exe()
        self.partial = path.absolute().with_name(f".{path.stem}.{os.getpid()}.partial{self.suffix}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self.partial.write_bytes(b"")
        except OSError as error:
            raise write_failure(path, error) from None
        self.encoders: list[subprocess.Popen[bytes]] = []
        self.shape: tuple[int, ...] = ()
        weakref.finalize(self, discard, self.partial, self.encoders)

    def start(self, shape: tuple[int, ...], fps: float) -> None:
        self.shape = shape
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        fps = min(fps, 50) if self.suffix == ".gif" else fps  # Browsers slow a faster GIF right down.
        source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{shape[1]}x{shape[0]}", "-r", str(fps), "-i", "-"]
        command = [self.ffmpeg, "-y", "-loglevel", "error", *source, *ENCODINGS[self.suffix], str(self.partial)]
        self.encoders.append(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=self.log))

    def add(self, frame: Any, fps: float) -> None:
        if self.is_text:
            try:
                with self.partial.open("a", encoding="utf-8") as file:
                    print(frame, file=file)
            except OSError as error:
                raise write_failure(self.path, error) from None
            return
        if not self.encoders:
            self.start(frame.shape, fps)
        if frame.shape != self.shape:
            raise Error(f"the env drew a frame in the shape {frame.shape} after one in {self.shape}")
        try:
            if pipe := self.encoders[0].stdin:
                pipe.write(np.ascontiguousarray(frame).tobytes())
        except BrokenPipeError:
            raise self.failure() from None

    def failure(self) -> Error:
        self.log.seek(0)
        return Error(f"cannot write {self.path}: {self.log.read().decode(errors='replace').strip()}")

    def finish(self) -> None:
        for encoder in self.encoders:
            encoder.communicate()
            if encoder.returncode != 0:
                raise self.failure()
            self.log.close()
        self.encoders.clear()
        self.partial.replace(self.path)
