"""The schedd offers only so many of a user's jobs in each cycle, so jobs that match nothing hide the rest."""

from collections.abc import Iterable

from hawkeye_mem.base import units, versions
from hawkeye_mem.pool.bindings import Ad, classad2, integer, text
from hawkeye_mem.pool.jobs import IDLE
from hawkeye_mem.pool.obstacles import Obstacle
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import all_of
from hawkeye_mem.pool.surveys import Survey

_MOST_JOBS_AHEAD = 1000


def count_ahead(schedd: Schedd, surveys: Iterable[Survey]) -> None:
    """Set `hidden_behind` in each survey whose job matches a machine."""
    most = _limit(schedd)
    for survey in surveys:
        if most and survey.having(Obstacle.NONE):
            survey.hidden_behind = _hidden_behind(schedd, survey.candidate.ad, most)


def _hidden_behind(schedd: Schedd, ad: Ad, most: int) -> int:
    """How many unlike jobs of the same user are ahead, if they are enough to use up the limit."""
    priority, cluster = ad.get("JobPrio", 0), integer(ad, "ClusterId")
    own = f"JobStatus == {IDLE} && User == {classad2.quote(text(ad, 'User') or '')} && ClusterId != {cluster}"
    earlier = f"ClusterId < {cluster}"
    if isinstance(priority, int):
        earlier = f"JobPrio > {priority} || (JobPrio == {priority} && {earlier})"
    unlike = f"AutoClusterId =!= {integer(ad, 'AutoClusterId') or -1}"
    count = len(schedd.queue(all_of(own, earlier, unlike), ["ProcId"], limit=max(most, _MOST_JOBS_AHEAD)))
    return count if count >= most else 0


def _limit(schedd: Schedd) -> int:
    """How many of a user's jobs the schedd offers in a cycle. 0 means no limit."""
    if schedd.version < versions.LIMITS_MATCHES_PER_USER:
        return 0
    if units.bare(schedd.setting("SCHEDD_ENABLE_PER_USER_MATCH_LIMITS") or "true") not in units.YES:
        return 0
    # HTCondor takes a negative number as unset, and `integer` gives None for it.
    knobs = {"PerUser": schedd.setting("MAX_CONCURRENT_UPLOADS_PER_USER") or "-1"}
    knobs["All"] = schedd.setting("MAX_CONCURRENT_UPLOADS") or "100"
    limits = classad2.ClassAd({name: classad2.ExprTree(value) for name, value in knobs.items()})
    per_user = integer(limits, "PerUser")
    return (integer(limits, "All") or 0) // 5 if per_user is None else per_user
