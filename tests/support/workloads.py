"""Seeded queues for the model. Each stands for a kind of work, and none is a copy of a real trace."""

import random

from hawkeye_mem.simulation.jobs import job_from
from hawkeye_mem.simulation.machine import Machine

GIB = 1024
STEP_S = 2


def curve(run_s, *corners):
    """Readings along straight lines between (share of the run, MB), from 0 MB at the start."""
    count, points, readings = max(1, run_s // STEP_S), [(0, 0), *corners], []
    for index in range(count):
        share = (index + 1) / count
        (x0, y0), (x1, y1) = next(pair for pair in zip(points, points[1:]) if share <= pair[1][0])
        readings.append(y0 + (y1 - y0) * (share - x0) / (x1 - x0))
    return readings


def honest(seed, count=300):
    """Every job uses 97% of its request, within its first tenth."""
    seeded = random.Random(seed)

    def job():
        request_mib = seeded.choice((1, 2, 4, 8)) * GIB
        readings = curve(seeded.randint(120, 1800), (0.1, 0.97 * request_mib), (1, 0.97 * request_mib))
        return job_from(f"honest-{request_mib}", 1, request_mib, STEP_S, readings)

    return [job() for _ in range(count)]


def padded(seed, count=400):
    """Batches that use a tenth to a half of what they request, steadily."""
    seeded, jobs = random.Random(seed), []
    while len(jobs) < count:
        batch, request_mib = f"padded-{len(jobs)}", seeded.choice((2, 4, 8)) * GIB
        share, run_s = seeded.uniform(0.1, 0.5), seeded.randint(200, 2000)
        for _ in range(40):
            mib = request_mib * share * seeded.uniform(0.8, 1.2)
            readings = curve(round(run_s * seeded.uniform(0.7, 1.3)), (0.05, mib), (1, mib))
            jobs.append(job_from(batch, 1, request_mib, STEP_S, readings))
    return jobs[:count]


def late_peaks(seed, count=300, request_mib=8 * GIB):
    """A fifth of the request for most of the run, and then nine tenths, reached in about 20 s."""
    seeded = random.Random(seed)

    def job():
        run_s, low, high = (
            seeded.randint(1500, 2100),
            0.2 * request_mib,
            seeded.uniform(0.8, 0.95) * request_mib,
        )
        readings = curve(run_s, (0.01, low), (0.8, low), (0.81, high), (1, high))
        return job_from("late", 1, request_mib, STEP_S, readings)

    return [job() for _ in range(count)]


def in_turn(seed):
    """Padded requests, and then honest ones on a node that has learnt to trust the padding."""
    return [job for turn in range(3) for job in (*padded(seed + turn, 150), *honest(seed + turn, 60))]


def seconds_long(seed, count=4000):
    """Jobs of 3 to 25 s, far shorter than a negotiation cycle, that use a small part of 4 GB."""
    seeded = random.Random(seed)
    return [job_from("", 1, 4 * GIB, seeded.randint(3, 25), [seeded.randint(100, 900)]) for _ in range(count)]


def few_large(seed, count=150):
    """Requests of 16 to 28 GB, with a peak of any size at any time."""
    seeded = random.Random(seed)

    def job():
        request_mib, at = seeded.choice((16, 20, 28)) * GIB, seeded.uniform(0.1, 0.8)
        low, high = (request_mib * seeded.uniform(*shares) for shares in ((0.1, 0.3), (0.3, 0.95)))
        corners = (0.01, low), (at, low), (at + 0.01, high), (at + 0.15, high), (at + 0.16, low), (1, low)
        return job_from(
            f"large-{request_mib}", 4, request_mib, STEP_S, curve(seeded.randint(1200, 4800), *corners)
        )

    return [job() for _ in range(count)]


def creeping(seed, count=300):
    """Each grows evenly through its whole run, to between half its request and all of it."""
    seeded = random.Random(seed)
    return [
        job_from(
            "creeping", 1, 4 * GIB, STEP_S, curve(seeded.randint(900, 3600), (1, seeded.uniform(2, 4) * GIB))
        )
        for _ in range(count)
    ]


def large_among_small(seed, count=900):
    """Small jobs that use a part of their requests. Ten large ones stand early in the queue."""
    seeded = random.Random(seed)

    def job(batch, request_mib, run_s):
        return job_from(batch, 1, request_mib, run_s / 10, [seeded.uniform(0.2, 0.4) * request_mib] * 10)

    jobs = [job("small", 6 * GIB, seeded.randint(600, 3000)) for _ in range(count)]
    place = seeded.randint(30, 90)
    jobs[place : place + 10] = [job("large", 16 * GIB, 1800) for _ in range(10)]
    return jobs


_READINGS = 50
_FILLS = 10  # of the node, by the queue


def any_case(seed):
    """A node, and a queue of one to three kinds of job that fills it ten times."""
    seeded = random.Random(seed)
    ram_mib = seeded.choice((16, 64, 128, 256)) * GIB
    cores = min(128, ram_mib // GIB // seeded.choice((1, 2, 4)))
    node = Machine(ram_mib, cores, swap_mib=int(ram_mib * seeded.choice((0, 0.03, 0.25, 0.5, 1, 1))))
    kinds = [_kind(seeded, ram_mib) for _ in range(seeded.randint(1, 3))]
    jobs = []
    for kind in kinds:
        fills = 0
        while fills < _FILLS / len(kinds):
            jobs.append(kind())
            fills += max(jobs[-1].request_mib / ram_mib, jobs[-1].cpus / cores)
    if seeded.random() < 0.5:  # or else one kind after another, as the stages of a workflow
        seeded.shuffle(jobs)
    return node, jobs


def _kind(seeded, ram_mib):
    """Makes jobs of minutes to a day, with requests of 1% to half of RAM, that grow early, late or slowly."""
    request_mib = int(ram_mib * _between(seeded, 0.01, 0.5))
    usual_s, share = _between(seeded, 300, 86400), seeded.uniform(0.2, 0.95)
    name, rises_at = seeded.choice([("early", (0.05, 0.07)), ("late", (0.8, 0.82)), ("slow", (0.02, 1))])

    def job():
        peak_mib = request_mib * min(0.98, share * seeded.uniform(0.85, 1.15))
        corners = (0.01, peak_mib / 8), (rises_at[0], peak_mib / 8), (rises_at[1], peak_mib), (1, peak_mib)
        step_s = usual_s * seeded.uniform(0.7, 1.3) / _READINGS
        return job_from(name, 1, request_mib, step_s, curve(STEP_S * _READINGS, *corners))

    return job


def _between(seeded, least, most):
    """As likely in each power of ten."""
    return least * (most / least) ** seeded.random()
