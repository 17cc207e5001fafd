"""Submit lines of jobs that cannot run again, and of jobs that only look like them."""

CANNOT_RUN_AGAIN = {
    "removed when idle again": {"periodic_remove": "JobStatus == 1 && NumJobStarts > 0"},
    "removed at a second start": {"periodic_remove": "my.numjobstarts>1"},
    "held at a second start": {"periodic_hold": "JobStatus == 2 && NumShadowStarts >= 2"},
    "by its last status": {"periodic_remove": "JobStatus == 1 && LastJobStatus == 2"},
    "one clause of several": {
        "periodic_remove": '(Owner == "a;b]" && NoSuch > 1) || (JobRunCount >= 1 && JobStatus == 1)'
    },
    "a limit of its own": {"MY.MostRuns": "1", "periodic_remove": "NumJobStarts > MY.MostRuns"},
    "by its first start": {"periodic_remove": "JobStatus == 1 && JobStartDate =!= undefined"},
    "by its run time": {"periodic_remove": "JobStatus == 1 && RemoteWallClockTime > 0"},
    "by its age": {"periodic_remove": "JobStatus == 1 && time() - QDate > 300"},
    "through another attribute": {
        "MY.Ran": "NumJobStarts > 0",
        "periodic_remove": "JobStatus == 1 && MY.Ran",
    },
    "stranded": {"requirements": "NumJobStarts == 0"},
    "stranded, with strict tests": {"requirements": 'TARGET.OpSys =?= "LINUX" && MY.NumJobStarts =?= 0'},
    "stranded, with a default": {"requirements": "NumJobStarts =?= undefined || NumJobStarts < 1"},
    "it says so": {"MY.can_run_again": "false"},
    "marked": {"MY.HawkeyeMemRunsOnce": "true"},
}
CAN_RUN_AGAIN = {
    "plain": {},
    "max_retries": {"max_retries": "0"},
    "run time": {"periodic_remove": "JobStatus == 2 && time() - EnteredCurrentStatus > 3600"},
    "time since its first start": {"periodic_remove": "time() - JobStartDate > 1000"},
    "many starts": {"periodic_remove": "NumJobStarts > 10"},
    "two starts": {"periodic_hold": "JobStatus == 1 && NumJobStarts > 1"},
    "starts or waiting": {
        "periodic_remove": "JobRunCount > 5 || JobStatus == 1 && time() - EnteredCurrentStatus > 600"
    },
    "after a week": {"periodic_remove": "JobStatus == 1 && CurrentTime - QDate > 7 * 86400"},
    "a deadline, evicted or not": {"periodic_remove": "time() - QDate > 500"},
    "a request that grows and fits": {"request_memory": "128 * pow(2, NumJobStarts)"},
    "removed when held": {"periodic_remove": "JobStatus == 5 && NumJobStarts > 0"},
    "periodic_release": {"periodic_release": "NumJobStarts < 2"},
    "elsewhere next time": {"requirements": 'NumJobStarts == 0 || TARGET.Machine =!= "bad"'},
    "a larger node next time": {"requirements": "NumJobStarts == 0 || TARGET.Memory > 50"},
    "a few starts": {"requirements": "TARGET.OpSys =!= undefined && NumJobStarts < 5"},
    "it overrides": {"periodic_remove": "NumJobStarts > 1", "MY.can_run_again": "true"},
}
