# A batch: `inherit-nb run paper` runs these experiments, each with the parameters beside it.
title: The paper's nine experiments, and a scorecard of the same runs
experiments:
  controls: {}
  quota: {}
  representation: {}
  expression: {}
  ecology: {}
  native: {}
  stability: {}
  cutoff: {}
  staging: {}
  replication: {seeds: 20}  # as many as the nine have, so it reuses their runs; it adds more where they raise an alarm
