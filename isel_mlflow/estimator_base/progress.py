"""The progress bar of a fit."""

from typing import Any, Self

lazy from tqdm import tqdm


class FitProgress:
    """One bar on stderr that each stage of a fit restarts. It does nothing unless `is_enabled`."""

    def __init__(self, is_enabled: bool) -> None:
        # Even a disabled tqdm starts a thread, and creates a multiprocessing lock.
        self._bar = tqdm(desc="Fitting the teacher", total=1) if is_enabled else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: Any) -> None:
        if self._bar is not None:
            self._bar.close()

    def start_stage(self, description: str, step_count: int) -> None:
        """Restart the bar."""
        if self._bar is not None:
            self._bar.set_description_str(description, refresh=False)
            self._bar.reset(step_count)

    def record_step(self, step_result: Any) -> None:
        """Advance the bar. This is the callback for trials and for iterations."""
        if self._bar is not None:
            self._bar.update()

    def report_result(self, message: str) -> None:
        """Complete the bar, since the search can stop before its last iteration."""
        if self._bar is not None:
            self._bar.total = self._bar.n
            self._bar.set_postfix_str(message)
