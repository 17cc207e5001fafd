"""Run one fixed queue to its end, with a user at hand who sends each lost job back."""

import re
import time

from tests.support.pool import USER

LOST_JOBS_ARE_HELD = {"on_exit_hold": "ExitBySignal || ExitCode != 0"}
_USERS_PACE_S = 5  # far quicker than any real one, which favours the policies that lose jobs


def run_to_the_end(pool, log, count, give_up_s):
    """`log` is the queue's event log, in which the first job has started."""
    start_s, released, looked_s = time.time(), 0, 0
    while (elapsed_s := time.time() - start_s) < give_up_s:
        events = log.read_text()
        if events.count("Normal termination (return value 0)") >= count:
            break
        if events.count("Job was held") > released and elapsed_s - looked_s >= _USERS_PACE_S:
            released, looked_s = events.count("Job was held"), elapsed_s
            pool.run("condor_release", "-all", user=USER, check=False)
        time.sleep(1)
    held = re.findall(r"^012 \((\S+)\)", events, re.MULTILINE)
    return {
        "seconds": round(elapsed_s),
        "finished": events.count("Normal termination (return value 0)"),
        "needed a person": len(set(held)),
        "times lost": len(held),
        "starts": len(re.findall(r"^001 ", events, re.MULTILINE)),
        "pauses": events.count("Job was suspended"),
    }
