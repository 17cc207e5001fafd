"""What differs between HTCondor's releases."""

from __future__ import annotations

import re

Version = tuple[int, ...]
Ranges = tuple[tuple[Version, Version], ...]  # both ends included

OLDEST_TESTED = (23, 9, 6)
RETRIES_WITH_MORE_MEMORY = (25, 6, 1)  # has retry_request_memory, with its known faults mended
LIMITS_MATCHES_PER_USER = (25, 11, 0)
SELECTS_AD_TYPES = (24, 4, 0)  # a startd answers `condor_status -multiple`
REQUEUES_WITH_REASON = (25, 2, 1)
BANS_SWAP_UNDER_V1 = (25, 10, 1)  # before it, DISABLE_SWAP_FOR_JOB does nothing under cgroup v1
HAS_SLOT_CLAUSES = (25, 10, 1)  # PSLOT_REQUIREMENTS_CLAUSES

# On cgroup v2, a job's ResidentSetSize includes file cache.
COUNTS_FILE_CACHE: Ranges = (
    ((10, 0, 0), (23, 0, 18)),
    ((23, 1, 0), (23, 10, 18)),
    ((24, 0, 0), (24, 0, 2)),
    ((24, 1, 0), (24, 2, 99)),
)
# HTCONDOR-3526: `update:true` does not send the slot ads to the collector.
IGNORES_PUSH: Ranges = (
    ((23, 7, 2), (24, 0, 17)),
    ((24, 1, 0), (24, 12, 17)),
    ((25, 0, 0), (25, 0, 7)),
    ((25, 1, 0), (25, 6, 99)),
)
# HTCONDOR-3709: the ad that START reads gets cron output minutes late.
POLICY_LAGS: Ranges = (
    ((24, 0, 18), (24, 0, 20)),
    ((24, 12, 18), (24, 12, 20)),
    ((25, 0, 8), (25, 0, 10)),
    ((25, 7, 2), (25, 10, 1)),
)


def parse(text: str) -> Version:
    """The first x.y.z in the text, or () if there is none."""
    match = re.search(r"([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})", text)
    return tuple(map(int, match.groups())) if match else ()


def spell(version: Version) -> str:
    return ".".join(map(str, version))


def within(version: Version, ranges: Ranges) -> bool:
    return any(first <= version <= last for first, last in ranges)


def lag_note(version: Version) -> str | None:
    """Why a sample can look stale on this release although the sampler is well."""
    if not within(version, POLICY_LAGS):
        return None
    return f"HTCondor {spell(version)} passes cron output to START minutes late (HTCONDOR-3709)"
