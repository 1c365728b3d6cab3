"""Runs the library's long calls so that Ctrl-C stops them and their progress shows.

The call runs on a thread of its own while the caller's waits. Python code that the library called
back on the main thread would have its KeyboardInterrupt swallowed, and a notebook shows only what
the cell's own thread prints."""

import ctypes
import queue
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ._inputs import Source
from ._library import NoticeFn, ProgressFn, TimeLeftFn, call, decode, function
from ._options import make_options
from ._progress import Console

T = TypeVar("T")

WAKE_SECONDS = 0.1  # a signal that another thread took does not end a wait


class Runner:
    """A set of options, and the calls made with it, one at a time."""

    def __init__(self, values: Mapping[str, Any], reference: Source | None = None) -> None:
        values = dict(values)
        self.quiet = bool(values.pop("quiet", False))
        self.hints = bool(values.pop("hints", True))
        self.on_progress = values.pop("progress", None)
        if self.on_progress and not callable(self.on_progress):
            raise TypeError(f"progress takes a function, not {self.on_progress!r}")
        self.reference = reference
        self.notices: list[str] = []
        self.stop = ctypes.c_int()
        self.events: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()

        put = self.events.put  # the callbacks must not refer to self, which would never be freed
        progress = ProgressFn(lambda _, *state: put(("progress", *state)))
        time_left = TimeLeftFn(lambda _, *state: put(("time left", b"", *state)))
        notice = NoticeFn(lambda _, text: put(("notice", text)))
        needs = progress, time_left, notice, self.stop, reference
        self.options = make_options(values, needs=needs)
        function("options_on_progress")(self.options, progress, None)
        function("options_on_time_left")(self.options, time_left, None)
        function("options_on_notice")(self.options, notice, None)
        function("options_on_cancel")(
            self.options, function("flag_is_set"), ctypes.byref(self.stop)
        )
        if reference:
            call("options_set_reference", self.options, reference.handle)

    def run(self, work: Callable[[], T], source: Source) -> T:
        """After an exception that is not `work`'s own, the runner must not be used again."""
        returned: list[T] = []
        raised: list[BaseException] = []

        def attempt() -> None:
            try:
                returned.append(work())
            except BaseException as error:
                raised.append(error)
            self.events.put(("end",))

        self.notices = []
        self.watch(threading.Thread(target=attempt, name="farout", daemon=True))
        if raised:
            # What failed in the caller's own data says more than the library can.
            raise source.failure or (self.reference and self.reference.failure) or raised.pop()
        return returned.pop()

    def watch(self, thread: threading.Thread) -> None:
        console = Console()
        try:
            thread.start()
            while (event := self.next_event())[0] != "end":
                self.show(console, *event)
        except BaseException:
            self.stop.value = 1
            raise
        finally:
            # A second Ctrl-C ends this wait too. The thread holds all that its call needs.
            if thread.is_alive():
                thread.join()
            console.clear()

    def next_event(self) -> tuple[Any, ...]:
        while True:
            try:
                return self.events.get(timeout=WAKE_SECONDS)
            except queue.Empty:
                continue

    def show(self, console: Console, kind: str, text: bytes, *rest: Any) -> None:
        if kind == "notice":
            self.notices.append(decode(text))
            if self.hints and not self.quiet:
                console.notice(decode(text))
        elif kind == "time left":
            console.time_left(*rest)
        elif self.on_progress or not self.quiet:
            (self.on_progress or console.progress)(decode(text), decode(rest[0]), *rest[1:])
