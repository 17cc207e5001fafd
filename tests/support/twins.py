"""The same site with and without us, and what may differ between the two."""

import re

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.probes.htcondor.tools import as_the_startd_reads, assignments

EVERY_POLICY = {"HAWKEYE_MEM_OVERCOMMIT": True, "HAWKEYE_MEM_HOLD_FACTOR": 2}

_OURS = "|".join(["HawkeyeMem.*", r"slot[0-9_]+_expr_[0-9]+", *(attribute.name for attribute in PUBLIC)])
# These differ between any two pools: clocks, addresses, loads, free disk and the daemon's own statistics.
_UNSTEADY = (
    ".*(Time|Date|Idle|Address|AddressV1|IpAddr|ClaimId|Pid|LoadAvg|Disk|DiskUsage|CpusUsage|VirtualMemory).*|Clock.*|"
    "(Child)?(Entered.*|JobStart|GlobalJobId|ImageSize|ResidentSetSize|MemoryUsage)|Last(HeardFrom|Benchmark)|"
    "(Recent|Monitor|Update|Expected|Daemon).*|COLLECTOR_HOST_STRING|NumPids|.*Completion|CpuIsBusy|JobDuration.*"
)
SLOT_MAY_DIFFER = {
    "Start|Requirements": "they have the re-check",
    "Health.*": "condor_status -health shows a starved node",
    "LastUpdate": "the startd adds it for any cron job",
}
# Jobs that differ in such an attribute are negotiated for one by one, in the whole pool.
MAY_BE_SIGNIFICANT = {
    "RequestMemory": "it is compared with the room",
    "Requirements": "they are checked again at the start",
    # No job has the rest, so they split no jobs.
    "LEFT|TARGET": "the negotiator takes {TARGET}, the job as a whole, for these two names",
    "JobStart|Draining|ChildMemory|HawkeyeMem.*": "attributes of a slot, which some slots lack",
}
CONFIG_MAY_DIFFER = {
    "START|[PD]SLOT_REQUIREMENTS_CLAUSES|SYSTEM_STARTD_ATTRS": "the re-check",
    "(PREEMPT|KILL|WANT_(SUSPEND|VACATE|HOLD.*)|MAXJOBRETIREMENTTIME)(_VANILLA)?": "for a job that we name",
    "STARTD_HEALTH_EXPRS": "condor_status -health shows a starved node",
    "STARTD_CRON_JOBLIST": "the sampler and the guard",
    "POLLING_INTERVAL": "an eviction waits for the next poll",
    "UPDATE_INTERVAL": "on releases that ignore a cron job's push",
    "MEMORY": "the startd counts claims against it, and no slot shows it",
    "STARTD_PARTITIONABLE_SLOT_ATTRS": "a list that shows which jobs are newer than the sample",
    "STARTD_ENVIRONMENT": "it has the alarm for a guard that was deleted",
    "ENABLE_CLASSAD_CACHING": "so that the collector gets Memory as a plain integer",
}


def slot_differences(stock, ours):
    """By slot and attribute, the two texts that the collectors have."""
    ignored = "|".join([_OURS, _UNSTEADY, *SLOT_MAY_DIFFER])
    return _differences(_slots(stock), _slots(ours), rf".* ({ignored})")


def config_differences(stock, ours):
    ignored = "|".join(
        [
            "(STARTD_CRON_)?HAWKEYE.*",
            "P?PID|PERIODIC_CHECKPOINT|COLLECTOR_HOST|.*_PORT",
            *CONFIG_MAY_DIFFER,
        ]
    )
    return _differences(_config(stock), _config(ours), ignored)


def _slots(pool):
    texts = {}
    for ad in pool.run("condor_status", "-long").stdout.strip().split("\n\n"):
        lines = dict(line.split(" = ", 1) for line in ad.splitlines())
        texts |= {f"{lines['Name']} {name}": text for name, text in lines.items()}
    return texts


def _config(pool):
    dump = pool.run("condor_config_val", "-subsystem", "STARTD", "-dump", "-expand").stdout
    dump = dump.replace(str(pool.folder), "FOLDER").replace(f":{pool.port}", ":PORT")
    return as_the_startd_reads(assignments(dump))


def _differences(first, second, ignored):
    names = (name for name in {*first, *second} if not re.fullmatch(ignored, name, re.IGNORECASE))
    return {
        name: (first.get(name), second.get(name)) for name in names if first.get(name) != second.get(name)
    }
