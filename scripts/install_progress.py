"""Shows the output of `pip install` as one line of progress, and keeps all of it in a log."""

import sys
import threading
import time
from pathlib import Path

_LINES_OF_AN_ERROR = 25


def main(log: Path) -> None:
    lines: list[str] = []
    reader = threading.Thread(target=lambda: lines.extend(sys.stdin), daemon=True)
    reader.start()
    started, is_terminal = time.monotonic(), sys.stdout.isatty()
    while reader.is_alive():
        text = f"{_stage(lines)} ({time.monotonic() - started:.0f} s)"
        print(
            f"\r\033[K{text}" if is_terminal else text, end="" if is_terminal else "\n", flush=True
        )
        reader.join(1 if is_terminal else 20)
    log.write_text("".join(lines))
    if is_terminal:
        print("\r\033[K", end="")
    if not any(line.startswith("Successfully installed") for line in lines):
        sys.exit("".join(lines[-_LINES_OF_AN_ERROR:]) + f"The install failed. See {log}.")
    print(f"Installed into .venv in {time.monotonic() - started:.0f} s.")


def _stage(lines: list[str]) -> str:
    for line in lines:
        if line.startswith("Installing collected packages"):
            return f"Installing {line.count(',') + 1} packages, which takes a few minutes"
    n_found = sum(line.startswith(("Collecting", "Processing")) for line in lines)
    return f"Fetching packages: {n_found} so far"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
