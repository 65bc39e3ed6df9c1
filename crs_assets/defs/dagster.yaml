telemetry:
  enabled: false

nux:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 8

retention:
  sensor:
    purge_after_days:
      skipped: 1
