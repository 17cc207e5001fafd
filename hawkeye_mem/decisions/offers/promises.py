"""What each claim has been promised. A static slot makes this hard, since its Memory is not the request."""

from __future__ import annotations

from collections.abc import Mapping

import attr

from hawkeye_mem.sample import Kind, Sample, Slot, Use


@attr.frozen
class StaticJob:
    identity: tuple[str | None, int | None]  # JobId and JobStart
    started_steady_s: float
    started_under_mib: int
    peak_mib: int
    begun: bool = True  # whether its program has been seen; it settles only from then on


def follow_static_jobs(
    known: Mapping[str, StaticJob], sample: Sample, recent_offers_mib: Mapping[int, int]
) -> dict[str, StaticJob]:
    """The running job of each static slot, by slot name, with its peak brought up to date."""
    jobs = {}
    for slot in sample.slots or ():
        if slot.kind is Kind.STATIC and slot.running:
            job = known.get(slot.name)
            if job is None or job.identity != (slot.job_id, slot.job_start_s):
                job = _new_job(slot, sample, recent_offers_mib)
            jobs[slot.name] = _after_look(job, sample.use_of(slot), sample.counters.steady_s)
    return jobs


def _after_look(job: StaticJob, use: Use | None, steady_s: float) -> StaticJob:
    if use is None:
        return job
    if not job.begun and not use.begun:
        return attr.evolve(job, started_steady_s=steady_s)
    if job.begun and use.certain_mib <= job.peak_mib:
        return job
    return attr.evolve(job, peak_mib=max(job.peak_mib, use.certain_mib), begun=True)


def promised_mib(
    slot: Slot,
    job: StaticJob | None,
    recent_offers_mib: Mapping[int, int],
    steady_s: float,
    settle_s: float,
) -> int:
    if not slot.claimed:
        return 0
    if slot.kind is Kind.DYNAMIC:
        return slot.memory_mib
    if slot.request_mib is not None:
        promise_mib = slot.request_mib
    elif job is None:  # between two jobs, or a parallel job's claim
        promise_mib = recent_offers_mib.get(slot.slot_id, slot.memory_mib)
    elif not job.begun or steady_s - job.started_steady_s < settle_s:
        asked_mib = slot.job.request_mib if slot.job else None
        promise_mib = max(job.started_under_mib if asked_mib is None else asked_mib, job.peak_mib)
    else:
        promise_mib = job.peak_mib
    return min(promise_mib, slot.memory_mib)


def _new_job(slot: Slot, sample: Sample, recent_offers_mib: Mapping[int, int]) -> StaticJob:
    age_s = max(0, sample.time_s - slot.job_start_s) if sample.time_s and slot.job_start_s else 0
    return StaticJob(
        identity=(slot.job_id, slot.job_start_s),
        started_steady_s=sample.counters.steady_s - age_s,
        started_under_mib=recent_offers_mib.get(slot.slot_id, slot.memory_mib),
        peak_mib=0,
        begun=False,
    )
