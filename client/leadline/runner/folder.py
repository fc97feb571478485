"""A trial's folder, whose log is also the record of its earlier attempts."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

HEADING, FOOTING = "# leadline: attempt ", "# leadline: it ran for "


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.log, self.params_file = path, path / "output.log", path / "params.json"
        path.mkdir(parents=True, exist_ok=True)
        self.has_checkpoint = bool({*path.iterdir()} - {self.log, self.params_file})

    def replay(self, on_line: Callable[[str], object]) -> float:
        """Passes on what earlier attempts printed. Gives the seconds for which they ran."""
        seconds = 0.0
        self.log.touch()
        with self.log.open(encoding="utf-8", errors="replace", newline="\n") as lines:
            for line in lines:
                if ran := re.fullmatch(rf"{FOOTING}(\d+\.\d+) s\n", line):
                    seconds += float(ran[1])
                elif not line.startswith(HEADING):
                    on_line(line)
        return seconds

    def note_start(self, attempt: int, words: list[str]) -> None:
        self._append(f"{HEADING}{attempt}: {' '.join(shlex.join(words).splitlines())}")

    def note_interruption(self, seconds: float) -> None:
        self._append(f"\n{FOOTING}{seconds:.3f} s")

    def _append(self, line: str) -> None:
        with self.log.open("a", encoding="utf-8", errors="replace") as log:
            print(line, file=log)
