# Prometheus rules for the metrics of `hawkeye-mem pool --format prometheus`.
groups:
  - name: hawkeye-mem
    rules:
      - alert: HawkeyeMemSamplerStale
        expr: max by (machine) (hawkeye_mem_machine_info{state="stale"}) == 1
        for: 10m  # a reconfig or a startd's benchmarks pause the sampler
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.machine }} has no fresh sample. Run hawkeye-mem check there."

      - alert: HawkeyeMemPolicyLost
        expr: max by (machine) (hawkeye_mem_policy_lost) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "A policy is on and does not work on {{ $labels.machine }}. Run hawkeye-mem check there."

      - alert: HawkeyeMemUnprotected
        expr: max by (machine) (hawkeye_mem_unprotected) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.machine }} has lent memory, and shuts down without its sampler. Next time, use hawkeye-mem restart."

      - alert: HawkeyeMemFault
        expr: |
          max by (machine) (hawkeye_mem_fault) == 1
          unless on (machine) (
            hawkeye_mem_policy_lost == 1 or hawkeye_mem_unprotected == 1 or hawkeye_mem_machine_info{state="stale"}
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} has a bad knob or a missing figure. Run hawkeye-mem check there."

      - alert: HawkeyeMemStarvedForLong
        expr: max by (machine) (hawkeye_mem_starved) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} has been starved for 30 minutes. hawkeye-mem pool names the holder."

      - alert: HawkeyeMemEvictingOften
        # The count starts again with the startd, which increase() allows for.
        expr: max by (machine) (increase(hawkeye_mem_evictions[1h])) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} evicted over 10 jobs in an hour. Read its HawkeyeMemLog."

      - alert: HawkeyeMemOversizedJobs
        # The first is hourly, and covers every access point.
        expr: max(hawkeye_mem_report_oversized_jobs) > 0 or max(hawkeye_mem_oversized_jobs) > 0
        for: 30m  # the only large node may be restarting
        labels: {severity: warning}
        annotations:
          summary: "No node could offer room for {{ $value }} idle jobs. hawkeye-mem report names their users."

      - alert: HawkeyeMemMixedVersions
        expr: count(count by (version) (hawkeye_mem_machine_info{version!=""})) > 1
        for: 1d  # a roll-out takes a while
        labels: {severity: warning}
        annotations:
          summary: "The pool has run several versions for a day. hawkeye-mem pool lists the machines."

      - alert: HawkeyeMemCollectorDown
        expr: max(hawkeye_mem_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The collector does not answer, so no other alert about the pool can fire."

      - alert: HawkeyeMemMetricsMissing
        expr: time() - max(hawkeye_mem_last_run_timestamp_seconds) > 600 or absent(hawkeye_mem_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The metrics are old or absent. See systemctl status hawkeye-mem-metrics.timer."
