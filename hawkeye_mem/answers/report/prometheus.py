"""Each user's gain and loss as metrics. Only the history has them, since a node publishes no names."""

from __future__ import annotations

from collections.abc import Iterator

from hawkeye_mem.answers.gauges import Gauge, as_text
from hawkeye_mem.answers.report.summary import Summary


def metrics(figures: Summary | None) -> Iterator[str]:
    """The lines of the metrics. With no figures, they say only that the history could not be read."""
    return as_text(_gauges(figures))


def _gauges(figures: Summary | None) -> Iterator[Gauge]:
    is_up = figures is not None and not figures["schedds"]["silent"]
    yield "report_up", "1 if every schedd answered.", is_up, {}
    if figures is None:
        return
    read_s = figures["to_s"] - (figures["read_back_to_s"] or figures["from_s"])
    yield "report_period_seconds", "How far back the history was read.", read_s, {}
    yield "report_core_hours", "Of all runs in that period.", figures["lending"]["all_core_hours"], {}
    meaning = "Idle jobs that stock would start, and for which no node could offer room."
    yield "report_oversized_jobs", meaning, figures["oversized"] and figures["oversized"]["kept_out_now"], {}
    meaning = "Jobs that ended in that period, and that an access point had retried."
    yield "report_retried_jobs", meaning, figures["incidents"]["retried_jobs"], {}
    for row in figures["lending"]["by_user"]:
        user = {"user": row["user"]}
        meaning = "Run on memory that stock would not have given, in that period."
        yield "user_gained_core_hours", meaning, row["gained_core_hours"], user
        for cause in ("evicted", "paused"):
            meaning = "In evicted runs and in pauses, in that period."
            yield "user_lost_core_hours", meaning, row[f"{cause}_core_hours"], {**user, "cause": cause}
