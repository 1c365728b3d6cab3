"""Shows progress and notices on stderr, as the command does."""

import math
import sys
import time

FIRST_SHOWN = 1.0  # seconds; a shorter run shows nothing
LONGEST_SILENCE = 30.0  # in a log, where the gap between lines doubles


def amount(value: float, unit: str) -> str:
    power = min(int(math.log10(max(value, 1))) // 3, 4)
    number = f"{value / 1000**power:.4g}{' ' if unit == 'bytes' else ''}"
    return f"{number}{' kMGT'[power].strip()}{'B' if unit == 'bytes' else ' ' + unit}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def write(text: str) -> None:
    if sys.stderr is not None:
        sys.stderr.write(text)
        sys.stderr.flush()


class Console:
    """One line, redrawn, on a terminal or in a notebook, and an occasional line in a log."""

    def __init__(self) -> None:
        self.next_shown = time.monotonic() + FIRST_SHOWN
        self.silence = FIRST_SHOWN
        self.width = 0
        self.phase, self.start, self.first_done = "", 0.0, 0
        self.left = ""

    def time_left(self, seconds: float, at_least: int) -> None:
        self.left = f", {'at least ' * at_least}{duration(seconds)} left" if seconds >= 0 else ""

    def progress(self, phase: str, unit: str, done: int, total: int) -> None:
        now = time.monotonic()
        if phase != self.phase or done < self.first_done:
            self.phase, self.start, self.first_done = phase, now, done
        if now < self.next_shown:
            return
        line = f"farout: {phase}: {f'{done / total:.0%}' if total else amount(done, unit)}"
        if done > self.first_done:
            rate = (done - self.first_done) / (now - self.start)
            line += f", {amount(rate, unit)}/s{self.left}"
        if "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()):
            write(f"\r{line:<{self.width}}")
            self.width = len(line)
        else:
            write(f"{line}\n")
            self.silence = min(2 * self.silence, LONGEST_SILENCE)
            self.next_shown = now + self.silence

    def notice(self, text: str) -> None:
        self.clear()
        # A column's name must not drive the terminal.
        visible = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
        write(f"farout: {visible}\n")

    def clear(self) -> None:
        if self.width:
            write(f"\r{'':<{self.width}}\r")
        self.width = 0
