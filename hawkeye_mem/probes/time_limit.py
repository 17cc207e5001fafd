"""Run a probe that might block, without blocking the sample."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


class TimeLimited:
    """Runs one piece of work at a time on a thread, and waits at most `patience_s` for it."""

    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._thread: threading.Thread | None = None

    @property
    def late(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def run(self, work: Callable[[], Result]) -> Result | None:
        """The work's result; None if it is late, or if earlier work has still not returned."""
        if self.late:
            return None
        results: list[Result] = []
        errors: list[Exception] = []

        def attempt() -> None:
            try:
                results.append(work())
            except Exception as error:
                errors.append(error)

        self._thread = threading.Thread(target=attempt, daemon=True)
        try:
            self._thread.start()
        except RuntimeError:  # at the account's limit of processes: figures without a time limit beat none
            return work()
        self._thread.join(self._patience_s)
        if errors:
            raise errors[0]
        return results[0] if results else None
