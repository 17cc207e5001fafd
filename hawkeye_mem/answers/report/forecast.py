"""What lending would gain on each kind of node, from what the requests, the peaks and the cores allow.

benchmarks/forecast.py compares this arithmetic with the model of `simulate`.
"""

from __future__ import annotations

import collections
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attr

from hawkeye_mem.base.policy import RAISE
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.nodes import NodeSpec

ERROR_SHARE = 0.15  # the model's result lay within this share of the forecast, on four real workflows
LEAST_GAIN = 1.05  # any less is not worth a change of policy
_FREE_REQUESTS = 0.25  # a job starts only when its whole request is free, so this much of one is, on average
_LEAST_OWN_JOBS = 20  # a kind of node that has run fewer is judged by all jobs that would fit it
_LEAST_MEASURED_SHARE = 0.5  # of the requested memory-hours
_SAME_RAM = 1.05  # nodes of one model differ a little in the RAM that they report


class NodeKind(NamedTuple):
    """Nodes with the same cores and slots, and about the same RAM."""

    ram_mib: int
    cores: int
    static_slots: int  # 0 for a partitionable slot
    names: frozenset[str]

    def fits(self, request_mib: int, cpus: int) -> bool:
        slots = self.static_slots or 1
        return request_mib <= self.ram_mib // slots and cpus <= self.cores // slots


class JobSize(NamedTuple):
    request_mib: int
    cpus: int


@attr.define
class SizeTotals:
    """Sums over the finished jobs of one size."""

    jobs: int = 0
    run_s: float = 0
    measured_s: float = 0  # the run time of those whose peak is known
    peak_mib_s: float = 0  # a job whose peak is not known counts with its whole request

    def add(self, size: JobSize, run_s: float, peak_mib: float) -> None:
        """Add one job. `peak_mib` is 0 if its peak is not known."""
        self.jobs += 1
        self.run_s += run_s
        self.measured_s += run_s if peak_mib else 0
        self.peak_mib_s += run_s * min(peak_mib or size.request_mib, size.request_mib)


class LendingForecast(NamedTuple):
    """For one kind of node. Work is a multiple of stock's, and None where too few peaks are known."""

    kind: NodeKind
    jobs: int
    has_own_jobs: bool  # they ran on this kind of node
    work: float | None
    twice_ram_work: float | None
    twice_ram_runs_out: bool  # the jobs' peaks would not fit, so the kernel would kill some
    cores_are_the_limit: bool


class Forecaster:
    """Add the finished jobs, and then ask for the forecasts."""

    def __init__(self, nodes: Iterable[NodeSpec]) -> None:
        self._kinds = _kinds(nodes)
        self._kind_of = {name: place for place, kind in enumerate(self._kinds) for name in kind.names}
        # By the place of the kind on which the jobs ran, which is None for a node that has gone.
        self._totals: dict[int | None, dict[JobSize, SizeTotals]] = collections.defaultdict(
            lambda: collections.defaultdict(SizeTotals)
        )

    def add(self, job: JobRecord) -> None:
        size = JobSize(job.request_mib or job.limit_mib, job.cpus)
        if size.request_mib and job.run_s:
            self._totals[self._kind_of.get(job.machine)][size].add(size, job.run_s, job.peak_mib)

    def forecasts(self) -> list[LendingForecast]:
        """One for each kind of node that some job fits. The kind with the most to gain is first."""
        everywhere = [each for by_size in self._totals.values() for each in by_size.items()]
        found = []
        for place, kind in enumerate(self._kinds):
            own = [each for each in self._totals[place].items() if kind.fits(*each[0])]
            has_own_jobs = sum(totals.jobs for _, totals in own) >= _LEAST_OWN_JOBS
            if sizes := own if has_own_jobs else [each for each in everywhere if kind.fits(*each[0])]:
                found.append(forecast(kind, sizes, has_own_jobs))
        return sorted(found, key=_most_to_gain_first)


def forecast(
    kind: NodeKind, sizes: Sequence[tuple[JobSize, SizeTotals]], has_own_jobs: bool
) -> LendingForecast:
    """Each policy needs as long for these jobs as its scarcest resource does. Times are a node's seconds."""
    requested_mib_s = sum(size.request_mib * totals.run_s for size, totals in sizes)
    measured_mib_s = sum(size.request_mib * totals.measured_s for size, totals in sizes)
    usual_request_mib = sum(size.request_mib**2 * totals.run_s for size, totals in sizes) / requested_mib_s
    least_request_mib = min(size.request_mib for size, _ in sizes)

    def requests_s(times_ram: int) -> float:
        # Jobs come whole, so what is too little for the smallest job is left over.
        memory_mib = times_ram * kind.ram_mib
        return requested_mib_s / (memory_mib - memory_mib % least_request_mib)

    cores_s = sum(size.cpus * totals.run_s for size, totals in sizes) / kind.cores
    peaks_mib_s = sum(totals.peak_mib_s for _, totals in sizes)
    peaks_s = peaks_mib_s / (kind.ram_mib - _FREE_REQUESTS * usual_request_mib)
    stock_s = max(cores_s, requests_s(1))
    # A static slot runs one job, whatever the node lends.
    cores_are_the_limit = bool(kind.static_slots) or stock_s < LEAST_GAIN * cores_s
    is_known = measured_mib_s >= _LEAST_MEASURED_SHARE * requested_mib_s

    def work(times_ram: int) -> float | None:
        if cores_are_the_limit:
            return 1
        return round(max(1, stock_s / max(cores_s, requests_s(times_ram), peaks_s)), 2) if is_known else None

    runs_out = is_known and not cores_are_the_limit and peaks_s > max(cores_s, requests_s(2))
    jobs = sum(totals.jobs for _, totals in sizes)
    return LendingForecast(kind, jobs, has_own_jobs, work(RAISE), work(2), runs_out, cores_are_the_limit)


def _most_to_gain_first(each: LendingForecast) -> tuple[float, bool, int]:
    all_ram_mib = each.kind.ram_mib * len(each.kind.names)
    return -all_ram_mib * ((each.work or 1) - 1), each.cores_are_the_limit, -all_ram_mib


def _kinds(nodes: Iterable[NodeSpec]) -> list[NodeKind]:
    groups: list[list[NodeSpec]] = []
    known = (node for node in nodes if node.ram_mib and node.cores)
    for node in sorted(known, key=lambda node: (node.cores, node.static_slots, node.ram_mib)):
        if groups and _are_alike(groups[-1][0], node):
            groups[-1].append(node)
        else:
            groups.append([node])
    return [
        NodeKind(
            statistics.median_low(node.ram_mib for node in group),
            group[0].cores,
            group[0].static_slots,
            frozenset(node.name for node in group),
        )
        for group in groups
    ]


def _are_alike(smaller: NodeSpec, larger: NodeSpec) -> bool:
    has_same_slots = (smaller.cores, smaller.static_slots) == (larger.cores, larger.static_slots)
    return has_same_slots and larger.ram_mib <= _SAME_RAM * smaller.ram_mib
