"""Jobs that cannot run again: after an eviction they would be removed, held, or idle for ever.

The test is a ClassAd expression over the job's own ad. It does not guess from how a rule is spelt. It
copies the ad into a record, gives that the values which an eviction would leave, and evaluates the rules
there. The constants whose names end in _TEXT are expressions that give such text.
"""

from collections.abc import Iterable

COMMAND = "can_run_again"  # in a submit file, and so in the job's ad. It overrides all else
MARK = "HawkeyeMemRunsOnce"  # set by an access point whose own rule would end the job
TIMED_MARK = "HawkeyeMemIsTimed"  # the same, where a pause would
# The access point's copy of a request that is an expression. A running job's node is sent only its value.
OWN_REQUEST = "HawkeyeMemOwnRequest"
_COUNTERS = ("NumShadowStarts", "JobRunCount", "NumJobMatches")  # these go up with NumJobStarts
RESTART_NAMES = "|".join(("NumJobStarts", *_COUNTERS, "LastJobStatus", "NumVacates"))
_LOOK_AHEAD_S = 600  # the sampler's copy of a job's ad can be half as old
# NumJobStarts goes up only once the job runs, so a node's copy of the ad lacks the present run.
_WITH_THIS_RUN, _WITHOUT = "(NumJobStarts?:0)+1", "(NumJobStarts?:0)"

# The eviction is at hmNow. hmAgain is 0 while the job then waits, and 1 once it runs again.
_BEFORE = (
    "CurrentTime=hmNow;ServerTime=hmNow;hmRan=max({1,hmNow-(ShadowBday?:time())});",
    "hmWall=(RemoteWallClockTime?:0)+hmRan;hmFirst=JobStartDate?:hmNow-hmRan;",
)
_AFTER = (
    ";JobStatus=1+hmAgain;LastJobStatus=2-hmAgain;NumVacates=hmStarts;NumJobStarts=hmStarts+hmAgain",
    "".join(f";{name}=NumJobStarts" for name in _COUNTERS),
    ";RemoteWallClockTime=hmWall;CumulativeSlotTime=hmWall;LastRemoteWallClockTime=hmRan;JobStartDate=hmFirst",
    ";EnteredCurrentStatus=hmNow;LastVacateTime=hmNow;JobLastStartDate=hmNow-hmRan;LastRemoteHost=string(1)",
    ";JobCurrentStartDate=hmAgain?hmNow:JobLastStartDate;ShadowBday=hmNow",
    ";JobCurrentStartExecutingDate=JobCurrentStartDate;LastMatchTime=JobCurrentStartDate;hmAgain=",
)
_DAY_S = 86400  # a job that has this long left is unlikely to miss what a pause takes
_A_DAY_LATER = (
    ";CurrentTime=hmNow;ServerTime=hmNow;RemoteWallClockTime=hmWall;ShadowBday=hmBorn;JobStartDate=hmBorn",
    ";JobCurrentStartDate=hmBorn;JobCurrentStartExecutingDate=hmBorn;EnteredCurrentStatus=hmBorn;JobStatus=",
)
_RULES = ";hmResult=PeriodicRemove||PeriodicHold].hmResult=?=true"


def supposing(values: str, rule: str) -> str:
    """Whether the rule in this attribute would be true with other values."""
    text = _unscoped(f"unparse({rule})")
    return f'(eval(strcat("[{values};hmResult=", {text}, "].hmResult"))=?=true)'


def ends_a_rerun(ad_text: str, starts: str) -> str:
    """Whether an eviction, now or soon, would make a rule true that is not true while the job runs on.

    `ad_text` gives the text of a record without its closing bracket.
    """
    job = _on_our_clock(ad_text)
    evicted = f'join(strcat({job}, {_quoted(_AFTER)}), "(", "0{_RULES}||", "1{_RULES})")'
    runs_on = f'{job}, ";JobStatus=2{_RULES}"'
    test = (
        f'strcat({_quoted(_BEFORE)}, "hmStarts={starts};hmEnds=", {evicted}, "&&!(", {runs_on}, ")].hmEnds")'
    )
    return f'eval(join({test}, "[hmNow=time();", "||[hmNow=time()+{_LOOK_AHEAD_S};", ""))'


def ends_a_pause(ad_text: str) -> str:
    """Whether a rule would be true within a day from now, with the job suspended or running again."""
    job = _on_our_clock(ad_text)
    before = f"[hmNow=time()+{_DAY_S};hmBorn=ShadowBday?:time();hmWall=(RemoteWallClockTime?:0)+hmNow-hmBorn;"
    later = f"strcat({job}, {_quoted(_A_DAY_LATER)})"
    return f'eval(strcat("{before}hmEnds=", join({later}, "(", "7{_RULES}||", "2{_RULES})"), "].hmEnds"))'


def _on_our_clock(ad_text: str) -> str:
    """Its rules then read hmNow for the time."""
    return f'replaceall("time[(][)]", {_unscoped(ad_text)}, "hmNow", "i")'


def _quoted(texts: Iterable[str]) -> str:
    return ", ".join(f'"{text}"' for text in texts)


def _unscoped(text: str) -> str:
    """MY.X would pass over the record."""
    return f'replaceall("(?<![a-z0-9_.])my[.]", {text}, "", "i")'


_OWN_AD_TEXT = "substr(string(self), 0, -1)"
# Most jobs have no such rule, which keeps them cheap.
_HAS_RULE = '!regexp("^(false)*$", strcat(unparse(PeriodicRemove), unparse(PeriodicHold)))'


def _strands_a_rerun(starts: str) -> str:
    """Whether the requirements are false on any machine, and were not before the first start."""
    text = "unparse(Requirements)"
    # There may be no machine to ask. `TARGET.HasX =?= true` must then be undefined, and not false.
    loose = _unscoped(f'replaceall(" (=[?]=|is) (?!undefined)", {text}, " == ", "i")')
    counters = "".join(f"{name}=NumJobStarts;" for name in _COUNTERS)

    def is_false(count: str) -> str:
        return (
            f'eval(strcat("[{counters}NumJobStarts=", {count}, ";hmResult=", {loose}, "].hmResult"))=?=false'
        )

    return f'(regexp("{RESTART_NAMES}", {text}, "i")&&{is_false(starts)}&&!({is_false("0")}))'


def _cannot_run_again(starts: str) -> str:
    ends = f"{_HAS_RULE}&&{ends_a_rerun(_OWN_AD_TEXT, starts)}=?=true"
    return f"(isBoolean({COMMAND})?!{COMMAND}:({MARK}=?=true||{ends}||{_strands_a_rerun(starts)})=?=true)"


def _next_request(request: str) -> str:
    """The value of this attribute after an eviction. Undefined where that is a plain number."""
    before = f'"[hmNow=time();hmStarts={_WITH_THIS_RUN};", {_quoted(_BEFORE)}, "hmMB="'
    record = f'{_unscoped(_OWN_AD_TEXT)}, {_quoted(_AFTER)}, "0].{request}].hmMB"'
    may_change = f'{COMMAND}=!=true&&regexp("[a-z]", unparse({request}), "i")'
    return f"({may_change}?int(eval(strcat({before}, {record}))):undefined)"


# A query fetches only the attributes that it names, and those that they name.
_FETCHES = "size({NumJobStarts,ShadowBday,RemoteWallClockTime,JobStartDate})"
_PASSES_DURATION = f"time()+{_DAY_S}-(ShadowBday?:time())>min({{AllowedJobDuration,AllowedExecuteDuration}})"
# These three are in the scope of the startd's copy of a job's ad.
RUNS_ONCE_IN_A_CLAIM = f"({_FETCHES}>0&&{_cannot_run_again(_WITH_THIS_RUN)})"
IS_TIMED_IN_A_CLAIM = (
    f"({TIMED_MARK}=?=true||({_PASSES_DURATION})=?=true||{_HAS_RULE}&&{ends_a_pause(_OWN_AD_TEXT)}=?=true)"
)
NEXT_REQUEST_IN_A_CLAIM = _next_request(OWN_REQUEST)
RUNS_ONCE_IN_THE_QUEUE = _cannot_run_again(_WITHOUT)  # or in the history, once a run has ended
IS_STRANDED = _strands_a_rerun("NumJobStarts")  # the same, by its requirements alone


def in_the_job(expression: str) -> str:
    """For START, where the job is TARGET.

    The negotiator would take Requirements and self for cycles, or fill in the slot's own. An eval hides them.
    It names JobUniverse, since an attribute that differs between like jobs would split their autocluster.
    """
    hidden = expression.replace("unparse(Requirements)", 'eval("unparse(Requirements)")')
    hidden = hidden.replace("string(self)", 'eval(JobUniverse>0?"string(self)":"0")')
    return f"evalInEachContext({hidden},{{TARGET}})[0]"


_OUTGROWS_THE_SLOT = (
    f"{in_the_job(_next_request('RequestMemory'))}>(MY.DynamicSlot=?=true?MY.TotalMemory:MY.TotalSlotMemory)"
)
RUNS_ONCE_IN_START = (
    f"({in_the_job(_cannot_run_again(_WITH_THIS_RUN))}=?=true||({_OUTGROWS_THE_SLOT})=?=true)"
)
