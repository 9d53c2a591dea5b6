# Each alert has an entry of the same name in docs/runbook.md, and fires in deploy/prometheus/tests.
groups:
  - name: streamfilter-services
    rules:
      - alert: ServiceDown
        expr: up{job="streamfilter"} == 0 or streamfilter_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A service does not answer, or its loop has stopped.
          runbook: docs/runbook.md#servicedown

      # Service discovery forgets a dead container, so nothing would be left to be down.
      - alert: ServiceMissing
        expr: >-
          absent(streamfilter_healthy{service="filter"})
          or absent(streamfilter_healthy{service="trainer"})
          or absent(streamfilter_healthy{service="monitor"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No process of this service is being scraped.
          runbook: docs/runbook.md#servicemissing

      - alert: ServiceNotReady
        expr: streamfilter_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A service is running, but waits for something.
          runbook: docs/runbook.md#servicenotready

  - name: streamfilter-routing
    rules:
      # Four days outlast a long weekend, and start to count when a recess ends.
      - alert: NoDocuments
        expr: >-
          time() - max(streamfilter_last_routed_timestamp_seconds) > 4 * 86400
          unless max(max_over_time(streamfilter_recess[4d])) == 1
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: No document has been routed for four days, outside recess.
          runbook: docs/runbook.md#nodocuments

      - alert: FeedsFailing
        expr: max(streamfilter_feeds_failing) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: A feed cannot be fetched or read.
          runbook: docs/runbook.md#feedsfailing

      - alert: MailboxFailing
        expr: max(streamfilter_mailbox_failing) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The mailbox cannot be read.
          runbook: docs/runbook.md#mailboxfailing

      - alert: InputRefused
        expr: sum by (source) (increase(streamfilter_ingest_records_total{outcome="refused"}[1d])) > 0
        labels: {severity: warning}
        annotations:
          summary: Records in a watched folder or a feed were refused in the last day.
          runbook: docs/runbook.md#inputrefused

      - alert: FilterLag
        expr: sum(max by (partition) (streamfilter_group_lag)) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The filters are more than 1,000 documents behind.
          runbook: docs/runbook.md#filterlag

      # `resets` counts the times that a value fell.
      - alert: PartitionStuck
        expr: min_over_time(streamfilter_group_lag[10m]) > 0 and resets(streamfilter_group_lag[10m]) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Documents wait in a partition, and its lag never falls.
          runbook: docs/runbook.md#partitionstuck

      - alert: DeadLetters
        expr: max(streamfilter_recent_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: Records were set aside as unusable in the last day.
          runbook: docs/runbook.md#deadletters

      - alert: MembersFlooded
        expr: max(streamfilter_members_flooded) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Some members get far more notifications than the others.
          runbook: docs/runbook.md#membersflooded

      # In a large parliament a few members are always silent, so the alert is for more than the past week's usual.
      - alert: MembersSilent
        expr: >-
          max(streamfilter_members_silent)
          > 1.25 * (max(quantile_over_time(0.5, streamfilter_members_silent[7d] offset 2d)) or vector(0))
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: More members than usual have had nothing for two weeks.
          runbook: docs/runbook.md#memberssilent

      - alert: DocumentsReachNobody
        expr: max(streamfilter_unreached_share) > 0.2 and max(streamfilter_policy_documents) >= 20
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: More than a fifth of two weeks' policy documents reached nobody.
          runbook: docs/runbook.md#documentsreachnobody

  - name: streamfilter-models
    rules:
      - alert: ModelStale
        expr: >-
          max(streamfilter_model_age_seconds) > 14 * 86400
          unless max(max_over_time(streamfilter_recess[14d])) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The model in use is more than two weeks old, outside recess.
          runbook: docs/runbook.md#modelstale

      - alert: ModelUnusable
        expr: streamfilter_model_unusable == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A filter cannot load the store's current model.
          runbook: docs/runbook.md#modelunusable

      - alert: TrainingFailed
        expr: streamfilter_last_training_outcome{outcome="failed"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The last training ended in an error.
          runbook: docs/runbook.md#trainingfailed

      - alert: TrainingRefused
        expr: streamfilter_last_training_outcome{outcome="refused"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The gate refused the last model.
          runbook: docs/runbook.md#trainingrefused

      # Precision is NaN until documents have been debated, and `>= 0` keeps that out of the average.
      - alert: PrecisionFalling
        expr: >-
          max(streamfilter_live_precision) < 0.75 * avg_over_time(max(streamfilter_live_precision >= 0)[28d:1h])
          and max(streamfilter_live_linked_documents) >= 100
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Live precision is a quarter below its four-week average.
          runbook: docs/runbook.md#precisionfalling

  - name: streamfilter-delivery
    rules:
      - alert: DeliveriesFailing
        expr: >-
          sum by (channel) (increase(streamfilter_deliveries_total{outcome="failed"}[1h]))
          > 0.2 * sum by (channel) (increase(streamfilter_deliveries_total[1h]))
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: More than a fifth of the attempts on a channel keep failing.
          runbook: docs/runbook.md#deliveriesfailing

      - alert: InboxBehind
        expr: max(streamfilter_delivery_lag) > 1000 or sum(increase(streamfilter_delivery_outages_total[5m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Notifications are not reaching the inbox database.
          runbook: docs/runbook.md#inboxbehind
