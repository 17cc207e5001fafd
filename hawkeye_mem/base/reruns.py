"""Jobs that cannot run again: after an eviction they would be removed, held, or idle for ever.

The test is a ClassAd expression over the job's own ad. It does not guess from how a rule is spelt. It
evaluates the rule in a record that has the values which the job would have after an eviction.
"""

from collections.abc import Sequence

COMMAND = "can_run_again"  # in a submit file, and so in the job's ad. It overrides all else
MARK = "HawkeyeMemRunsOnce"  # set by an access point whose own rule would end the job
_COUNTERS = ("NumShadowStarts", "JobRunCount", "NumJobMatches")  # these go up with NumJobStarts
_CLOCKS = ("EnteredCurrentStatus", "JobCurrentStartDate", "JobCurrentStartExecutingDate", "ShadowBday")
# A rule with none of these is not about restarts, and is not evaluated. That keeps the usual job cheap.
RESTART_NAMES = "|".join(("NumJobStarts", *_COUNTERS, "LastJobStatus", "NumVacates"))
_IDLE, _RUNNING = 1, 2
# NumJobStarts goes up only once the job runs, so a node's copy of the ad lacks the present run.
_WITH_THIS_RUN = "(NumJobStarts?:0)+1"


def supposing(values: Sequence[str], rule_text: str) -> str:
    """What a rule would give with other values. Each argument is an expression that gives text."""
    unscoped = f'replaceall("(?<![a-z0-9_.])my[.]",{rule_text},"","i")'  # MY.X would pass over the record
    return f'eval(strcat("[",{",".join(values)},";HawkeyeMemResult=",{unscoped},"].HawkeyeMemResult"))'


def any_of(rules: Sequence[str]) -> str:
    """The text of "one of these attributes is true". A missing one gives an empty list, and so false."""
    tests = (f'"member(true,{{",unparse({rule}),"}})"' for rule in rules)
    return "strcat(" + ',"||",'.join(tests) + ")"


def _state(status: int, starts: str) -> list[str]:
    last_status = _RUNNING if status == _IDLE else _IDLE
    values = [
        f"JobStatus={status};LastJobStatus={last_status}",
        f"NumVacates=NumJobStarts-{int(status == _RUNNING)}",
        *(f"{name}=NumJobStarts" for name in _COUNTERS),
        *(f"{name}=time()" for name in _CLOCKS),
    ]
    return [f'"{";".join(values)};NumJobStarts="', starts]


def ends_a_rerun(text: str, starts: str) -> str:
    """Whether the rule with this text would be true while the job waits again, or once it runs again."""
    waiting = supposing(_state(_IDLE, starts), text)
    running = supposing(_state(_RUNNING, f"{starts}+1"), text)
    return f'(regexp("{RESTART_NAMES}",{text},"i")&&({waiting}=?=true||{running}=?=true))'


def _strands_a_rerun(starts: str) -> str:
    """Whether the requirements are false on any machine, and were not before the first start."""
    text = "unparse(Requirements)"
    # There may be no machine to ask. `TARGET.HasX =?= true` must then be undefined, and not false.
    loose = f'replaceall(" (=[?]=|is) (?!undefined)",{text}," == ","i")'
    counters = '"' + "".join(f"{name}=NumJobStarts;" for name in _COUNTERS) + 'NumJobStarts="'
    after, before = supposing([counters, starts], loose), supposing([counters, "0"], loose)
    return f'(regexp("{RESTART_NAMES}",{text},"i")&&{after}=?=false&&{before}=!=false)'


def _cannot_run_again(starts: str) -> str:
    ends = ends_a_rerun(any_of(["PeriodicRemove", "PeriodicHold"]), starts)
    return f"(isBoolean({COMMAND})?!{COMMAND}:({MARK}=?=true||{ends}||{_strands_a_rerun(starts)})=?=true)"


# Each is true or false, never undefined.
RUNS_ONCE_IN_A_CLAIM = _cannot_run_again(_WITH_THIS_RUN)  # in the scope of the startd's copy of a job's ad
RUNS_ONCE_IN_THE_QUEUE = _cannot_run_again(
    "(NumJobStarts?:0)"
)  # in the queue or the history, once a run has ended
IS_STRANDED = _strands_a_rerun("NumJobStarts")  # the same, by its requirements alone
# In START, where the job is TARGET. Without the eval, HTCondor would take the name Requirements for a cycle.
_HIDDEN = RUNS_ONCE_IN_A_CLAIM.replace("unparse(Requirements)", 'eval("unparse(Requirements)")')
RUNS_ONCE_IN_START = f"(evalInEachContext({_HIDDEN},{{TARGET}})[0]=?=true)"
