# For `promtool test rules`. Each alert is silent at first, and then fires, but never for the good machine.
rule_files: [../../monitoring/alerts.yml]
tests:
  - input_series:
      # Its sampler has never reported, so it has no version.
      - {series: 'hawkeye_mem_machine_info{machine="bad", state="stale", version=""}', values: 1x20}
      - {series: 'hawkeye_mem_machine_info{machine="good", state="open"}', values: 1x20}
    alert_rule_test:
      - {alertname: HawkeyeMemSamplerStale, eval_time: 9m}
      - alertname: HawkeyeMemSamplerStale
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, machine: bad}
            exp_annotations:
              summary: "bad has no fresh sample. Run hawkeye-mem check there."

  - input_series:
      - {series: 'hawkeye_mem_policy_lost{machine="bad"}', values: 1x20}
      - {series: 'hawkeye_mem_policy_lost{machine="good"}', values: 1x5 0x15}
    alert_rule_test:
      - {alertname: HawkeyeMemPolicyLost, eval_time: 9m}
      - alertname: HawkeyeMemPolicyLost
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, machine: bad}
            exp_annotations:
              summary: "A policy is on and does not work on bad. Run hawkeye-mem check there."

  - input_series:
      - {series: 'hawkeye_mem_fault{machine="bad"}', values: 1x40}
      - {series: 'hawkeye_mem_fault{machine="paged"}', values: 1x40}
      - {series: 'hawkeye_mem_policy_lost{machine="paged"}', values: 1x40}
      - {series: 'hawkeye_mem_fault{machine="stopping"}', values: 1x40}
      - {series: 'hawkeye_mem_unprotected{machine="stopping"}', values: 1x40}
    alert_rule_test:
      - {alertname: HawkeyeMemFault, eval_time: 29m}
      - alertname: HawkeyeMemFault
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, machine: bad}
            exp_annotations:
              summary: "bad has a bad knob or a missing figure. Run hawkeye-mem check there."

  - input_series:
      - {series: 'hawkeye_mem_starved{machine="bad"}', values: 1x40}
      - {series: 'hawkeye_mem_starved{machine="good"}', values: 1x15 0 1x24}
    alert_rule_test:
      - {alertname: HawkeyeMemStarvedForLong, eval_time: 29m}
      - alertname: HawkeyeMemStarvedForLong
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, machine: bad}
            exp_annotations:
              summary: "bad has been starved for 30 minutes. hawkeye-mem pool names the holder."

  - input_series:
      - {series: 'hawkeye_mem_evictions{machine="bad"}', values: 0+1x60}
      - {series: 'hawkeye_mem_evictions{machine="restarted"}', values: 500x10 0x50}
    alert_rule_test:
      - {alertname: HawkeyeMemEvictingOften, eval_time: 5m}
      - alertname: HawkeyeMemEvictingOften
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, machine: bad}
            exp_annotations:
              summary: "bad evicted over 10 jobs in an hour. Read its HawkeyeMemLog."

  - input_series:
      - {series: 'hawkeye_mem_machine_info{machine="a", version="1"}', values: 1x1500}
      - {series: 'hawkeye_mem_machine_info{machine="b", version="2"}', values: 1x1500}
    alert_rule_test:
      - {alertname: HawkeyeMemMixedVersions, eval_time: 23h}
      - alertname: HawkeyeMemMixedVersions
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The pool has run several versions for a day. hawkeye-mem pool lists the machines."

  - input_series:
      - {series: 'hawkeye_mem_up', values: 1x5 0x15}
    alert_rule_test:
      - {alertname: HawkeyeMemCollectorDown, eval_time: 8m}
      - alertname: HawkeyeMemCollectorDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The collector does not answer, so no other alert about the pool can fire."

  - input_series:
      - {series: 'hawkeye_mem_up', values: 1x40}
      - {series: 'hawkeye_mem_last_run_timestamp_seconds', values: 0+60x10 600x30}
    alert_rule_test:
      - {alertname: HawkeyeMemMetricsMissing, eval_time: 20m}
      - alertname: HawkeyeMemMetricsMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The metrics are old or absent. See systemctl status hawkeye-mem-metrics.timer."

  - input_series:
      - {series: 'hawkeye_mem_unprotected{machine="bad"}', values: 0x4 1x5}
      - {series: 'hawkeye_mem_unprotected{machine="good"}', values: 0x10}
    alert_rule_test:
      - {alertname: HawkeyeMemUnprotected, eval_time: 4m}
      - alertname: HawkeyeMemUnprotected
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, machine: bad}
            exp_annotations:
              summary: "bad has lent memory, and shuts down without its sampler. Next time, use hawkeye-mem restart."

  - input_series:
      - {series: 'hawkeye_mem_oversized_jobs', values: 3x10 0 3x40}
    alert_rule_test:
      - {alertname: HawkeyeMemOversizedJobs, eval_time: 40m}
      - alertname: HawkeyeMemOversizedJobs
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "No node could offer room for 3 idle jobs. hawkeye-mem report names their users."

  - input_series:
      - {series: 'hawkeye_mem_oversized_jobs', values: 0x40}
      - {series: 'hawkeye_mem_report_oversized_jobs', values: 2x40}
    alert_rule_test:
      - alertname: HawkeyeMemOversizedJobs
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "No node could offer room for 2 idle jobs. hawkeye-mem report names their users."
