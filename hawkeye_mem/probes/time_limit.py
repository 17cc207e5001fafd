"""Run a probe that might block, without blocking the sample."""

from __future__ import annotations

import queue
import threading
import weakref
from collections.abc import Callable
from typing import Optional, TypeVar

Result = TypeVar("Result")
Tasks = queue.SimpleQueue[Optional[Callable[[], None]]]


class TimeLimited:
    """Runs one piece of work at a time on its own thread, and waits at most `patience_s` for it."""

    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._work: Tasks = queue.SimpleQueue()
        self._busy = threading.Lock()  # taken by the caller, and released by the thread
        self._has_thread = False

    @property
    def late(self) -> bool:
        """Whether earlier work has still not returned."""
        return self._busy.locked()

    def run(self, work: Callable[[], Result]) -> Result | None:
        """The work's result. None if it is late, or if earlier work has still not returned."""
        if self.late:
            return None
        if not self._has_thread:
            try:
                threading.Thread(target=_serve, args=(self._work, self._busy), daemon=True).start()
            except (
                RuntimeError
            ):  # at the account's limit of processes: figures without a time limit beat none
                return work()
            self._has_thread = True
            weakref.finalize(self, self._work.put, None)  # which ends the thread
        results: list[Result] = []
        errors: list[Exception] = []

        def attempt() -> None:
            try:
                results.append(work())
            except Exception as error:
                errors.append(error)

        self._busy.acquire()
        self._work.put(attempt)
        if self._busy.acquire(timeout=self._patience_s):
            self._busy.release()
        if errors:
            raise errors[0]
        return results[0] if results else None


def _serve(tasks: Tasks, busy: threading.Lock) -> None:
    while task := tasks.get():
        task()
        del task  # or it would keep its owner, and so this thread, alive
        busy.release()
