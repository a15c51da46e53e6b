"""The rollick command, with Python envs."""

import os
import signal
import sys

from rollick import _native


def main() -> int:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # The engine handles Ctrl-C, as in the native program.
    sys.stdout = sys.stderr  # What an env prints must not spoil --json.
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ["ROLLICK_INTERPRETER"] = sys.executable  # For `rollick install`.
    try:
        return _native.main([os.fsencode(argument) for argument in sys.argv[1:]])
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
