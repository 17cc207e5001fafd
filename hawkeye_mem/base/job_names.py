"""What an access point of ours adds to a submit file's commands, and to a job's ad."""

OPT_OUT = "ask_for_room"
ASKED_FOR = "HawkeyeMemAskedByAccessPoint"  # in each job that the transform has changed
RETRIES = "HawkeyeMemRetries"
RAISED_AT = "HawkeyeMemRaisedAtHold"  # the job's NumHolds at its last retry
