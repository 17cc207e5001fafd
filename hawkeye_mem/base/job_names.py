"""What an access point of ours adds to a submit file's commands, and to a job's ad."""

# Submit commands. Each becomes an attribute of the same name.
OPT_OUT = "ask_for_room"
CAN_RUN_AGAIN = "can_run_again"  # it overrides what the job's rules suggest
CAN_PAUSE = "can_pause"  # false for a job that prefers an eviction

ASKED_FOR = "HawkeyeMemAskedByAccessPoint"  # in each job that the transform has changed
SCHEDDS_RULES = "HawkeyeMemScheddEndsJob"  # true when a SYSTEM_PERIODIC rule would remove or hold the job
OWN_REQUEST = "HawkeyeMemOwnRequest"  # a request that is an expression. A node is sent only its value
RETRIES = "HawkeyeMemRetries"
RAISED_AT = "HawkeyeMemRaisedAtHold"  # the job's NumHolds at its last retry
