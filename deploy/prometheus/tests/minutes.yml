rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: a restart is no alert, a dead or stalled service is
    interval: 1m
    input_series:
      - {series: 'up{job="streamfilter", instance="a"}', values: 1 0 0 1x5 0x20}
      - {series: 'streamfilter_healthy{service="filter"}', values: 1x8 0x20}
    alert_rule_test:
      - {alertname: ServiceDown, eval_time: 7m, exp_alerts: []}
      - alertname: ServiceDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: streamfilter, instance: a}
            exp_annotations:
              summary: A service does not answer, or its loop has stopped.
              runbook: docs/runbook.md#servicedown
          - exp_labels: {severity: critical, service: filter}
            exp_annotations:
              summary: A service does not answer, or its loop has stopped.
              runbook: docs/runbook.md#servicedown

  - name: the last filter vanishes
    interval: 1m
    input_series:
      - {series: 'streamfilter_healthy{service="filter"}', values: 1x5 stale}
      - {series: 'streamfilter_healthy{service="trainer"}', values: 1x20}
      - {series: 'streamfilter_healthy{service="monitor"}', values: 1x20}
    alert_rule_test:
      - {alertname: ServiceMissing, eval_time: 5m, exp_alerts: []}
      - alertname: ServiceMissing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, service: filter}
            exp_annotations:
              summary: No process of this service is being scraped.
              runbook: docs/runbook.md#servicemissing

  - name: a filter never gets a model
    interval: 1m
    input_series:
      - {series: 'streamfilter_ready{service="filter"}', values: 0x20}
      - {series: 'streamfilter_ready{service="trainer"}', values: 0x3 1x20}
    alert_rule_test:
      - {alertname: ServiceNotReady, eval_time: 10m, exp_alerts: []}
      - alertname: ServiceNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, service: filter}
            exp_annotations:
              summary: A service is running, but waits for something.
              runbook: docs/runbook.md#servicenotready

  - name: a backlog that is being worked off lags, and is not stuck
    interval: 1m
    input_series:
      - {series: 'streamfilter_group_lag{partition="0"}', values: 9000-200x45 0x10}
    alert_rule_test:
      - {alertname: FilterLag, eval_time: 10m, exp_alerts: []}
      - alertname: FilterLag
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The filters are more than 1,000 documents behind.
              runbook: docs/runbook.md#filterlag
      - {alertname: PartitionStuck, eval_time: 30m, exp_alerts: []}
      - {alertname: FilterLag, eval_time: 50m, exp_alerts: []}

  - name: one document waits in one partition while the others flow
    interval: 1m
    input_series:
      - {series: 'streamfilter_group_lag{partition="0"}', values: 0x5 1x40}
      - {series: 'streamfilter_group_lag{partition="1"}', values: 0x45}
      - {series: 'streamfilter_group_lag{partition="2"}', values: 3+1x6 2+1x6 1+1x6 3+1x6 2+1x6 1+1x6}
    alert_rule_test:
      - {alertname: PartitionStuck, eval_time: 15m, exp_alerts: []}
      - alertname: PartitionStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, partition: "0"}
            exp_annotations:
              summary: Documents wait in a partition, and its lag never falls.
              runbook: docs/runbook.md#partitionstuck
      - {alertname: FilterLag, eval_time: 30m, exp_alerts: []}

  - name: one dead letter
    interval: 1m
    input_series:
      - {series: 'streamfilter_recent_dead_letters', values: 0x5 1x5}
    alert_rule_test:
      - {alertname: DeadLetters, eval_time: 5m, exp_alerts: []}
      - alertname: DeadLetters
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Records were set aside as unusable in the last day.
              runbook: docs/runbook.md#deadletters

  - name: a damaged bundle
    interval: 1m
    input_series:
      - {series: 'streamfilter_model_unusable', values: 0 1 0 1x10}
    alert_rule_test:
      - {alertname: ModelUnusable, eval_time: 5m, exp_alerts: []}
      - alertname: ModelUnusable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A filter cannot load the store's current model.
              runbook: docs/runbook.md#modelunusable

  - name: a training fails, the next is refused, and the third is published
    interval: 1m
    input_series:
      - {series: 'streamfilter_last_training_outcome{outcome="failed"}', values: 1x20 0x40}
      - {series: 'streamfilter_last_training_outcome{outcome="refused"}', values: 0x20 1x20 0x20}
    alert_rule_test:
      - alertname: TrainingFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, outcome: failed}
            exp_annotations:
              summary: The last training ended in an error.
              runbook: docs/runbook.md#trainingfailed
      - {alertname: TrainingRefused, eval_time: 20m, exp_alerts: []}
      - alertname: TrainingRefused
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, outcome: refused}
            exp_annotations:
              summary: The gate refused the last model.
              runbook: docs/runbook.md#trainingrefused
      - {alertname: TrainingFailed, eval_time: 40m, exp_alerts: []}
      - {alertname: TrainingRefused, eval_time: 50m, exp_alerts: []}

  - name: the mail server is down, and one webhook fails once
    interval: 1m
    input_series:
      - {series: 'streamfilter_deliveries_total{channel="email", outcome="failed"}', values: 0+1x100}
      - {series: 'streamfilter_deliveries_total{channel="email", outcome="sent"}', values: 7x100}
      - {series: 'streamfilter_deliveries_total{channel="webhook", outcome="failed"}', values: 0x5 1x100}
      - {series: 'streamfilter_deliveries_total{channel="webhook", outcome="sent"}', values: 0x105}
    alert_rule_test:
      - {alertname: DeliveriesFailing, eval_time: 60m, exp_alerts: []}
      - alertname: DeliveriesFailing
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: warning, channel: email}
            exp_annotations:
              summary: More than a fifth of the attempts on a channel keep failing.
              runbook: docs/runbook.md#deliveriesfailing

  - name: the inbox falls behind
    interval: 1m
    input_series:
      - {series: 'streamfilter_delivery_lag', values: 0+500x30}
    alert_rule_test:
      - {alertname: InboxBehind, eval_time: 10m, exp_alerts: []}
      - alertname: InboxBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Notifications are not reaching the inbox database.
              runbook: docs/runbook.md#inboxbehind

  - name: the database is down, so the lag is not known
    interval: 1m
    input_series:
      - {series: 'streamfilter_delivery_lag', values: 0x30}
      - {series: 'streamfilter_delivery_outages_total', values: 0+6x30}
    alert_rule_test:
      - {alertname: InboxBehind, eval_time: 10m, exp_alerts: []}
      - alertname: InboxBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Notifications are not reaching the inbox database.
              runbook: docs/runbook.md#inboxbehind
