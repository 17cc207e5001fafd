"""The attributes that the manual promises, with their types."""

_BY_TYPE = {
    "integer": """FreeMemoryMB AvailMemoryMB AvailMemPerSlot SwapTotalMB SwapUsedMB SlotRssMB SlotSwapMB
        JobsMemoryMB DesktopMemoryMB DesktopUserCount MemoryStateSince MemoryLentMB MemoryEvictions
        MemoryPausedJobs MemoryPausedSince HawkeyeMemSampleTime""",
    "real": "SwapPressure MemoryStallPct DesktopLoadAvg",
    "boolean": "HasDesktop DesktopInUse MemoryStarved HasHawkeyeMem HawkeyeMemFresh",
    "string": "MemoryReason HawkeyeMemVersion",
}
TYPES = {name: kind for kind, names in _BY_TYPE.items() for name in names.split()}
