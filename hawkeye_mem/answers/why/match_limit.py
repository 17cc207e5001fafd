"""The schedd offers only so many of a user's jobs in each cycle, so jobs that match nothing hide the rest."""

from __future__ import annotations

from hawkeye_mem.base import units, versions
from hawkeye_mem.pool.bindings import Ad, classad2, integer, text
from hawkeye_mem.pool.schedd import IDLE, Schedd
from hawkeye_mem.pool.selection import all_of

_MOST_JOBS_AHEAD = 1000


def hidden_behind(schedd: Schedd, ad: Ad) -> int:
    """How many unlike jobs of the same user are ahead, if they are enough to use up the limit."""
    most = _limit(schedd)
    if not most:
        return 0
    priority, cluster = ad.get("JobPrio", 0), integer(ad, "ClusterId")
    own = f"JobStatus == {IDLE} && User == {classad2.quote(text(ad, 'User') or '')} && ClusterId != {cluster}"
    earlier = f"ClusterId < {cluster}"
    if isinstance(priority, int):
        earlier = f"JobPrio > {priority} || (JobPrio == {priority} && {earlier})"
    unlike = f"AutoClusterId =!= {integer(ad, 'AutoClusterId') or -1}"
    count = len(schedd.queue(all_of(own, earlier, unlike), ["ProcId"], limit=max(most, _MOST_JOBS_AHEAD)))
    return count if count >= most else 0


def _limit(schedd: Schedd) -> int:
    if schedd.version < versions.LIMITS_MATCHES_PER_USER:
        return 0
    if units.bare(schedd.setting("SCHEDD_ENABLE_PER_USER_MATCH_LIMITS") or "true") not in units.YES:
        return 0
    per_user = _number(schedd.setting("MAX_CONCURRENT_UPLOADS_PER_USER") or "-1")
    if per_user is not None:
        return per_user
    return (_number(schedd.setting("MAX_CONCURRENT_UPLOADS") or "100") or 0) // 5


def _number(expression: str) -> int | None:
    """None for a negative one, which HTCondor takes as unset."""
    return integer(classad2.ClassAd({"Value": classad2.ExprTree(expression)}), "Value")
