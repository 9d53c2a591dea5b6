rule_files: [../rules.yml]
evaluation_interval: 1h
tests:
  - name: silence outlasts a long weekend
    interval: 1h
    input_series:
      - {series: 'streamfilter_last_routed_timestamp_seconds', values: 0x120}
      - {series: 'streamfilter_recess', values: 0x120}
    alert_rule_test:
      - {alertname: NoDocuments, eval_time: 90h, exp_alerts: []}
      - alertname: NoDocuments
        eval_time: 100h
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No document has been routed for four days, outside recess.
              runbook: docs/runbook.md#nodocuments

  - name: silence in a recess of five days, and after it
    interval: 1h
    input_series:
      - {series: 'streamfilter_last_routed_timestamp_seconds', values: 0x240}
      - {series: 'streamfilter_recess', values: 1x120 0x120}
    alert_rule_test:
      - {alertname: NoDocuments, eval_time: 110h, exp_alerts: []}
      - {alertname: NoDocuments, eval_time: 200h, exp_alerts: []}
      - alertname: NoDocuments
        eval_time: 225h
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No document has been routed for four days, outside recess.
              runbook: docs/runbook.md#nodocuments

  - name: the model grows old
    interval: 1h
    input_series:
      - {series: 'streamfilter_model_age_seconds', values: 1180000+3600x20}
      - {series: 'streamfilter_recess', values: 0x20}
    alert_rule_test:
      - {alertname: ModelStale, eval_time: 5h, exp_alerts: []}
      - alertname: ModelStale
        eval_time: 15h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The model in use is more than two weeks old, outside recess.
              runbook: docs/runbook.md#modelstale

  - name: an old model just after a recess
    interval: 1h
    input_series:
      - {series: 'streamfilter_model_age_seconds', values: 3000000+3600x20}
      - {series: 'streamfilter_recess', values: 1 0x20}
    alert_rule_test:
      - {alertname: ModelStale, eval_time: 15h, exp_alerts: []}

  - name: a feed fails once, and later for good
    interval: 1h
    input_series:
      - {series: 'streamfilter_feeds_failing', values: 0 1 0 0 1x5}
    alert_rule_test:
      - {alertname: FeedsFailing, eval_time: 3h, exp_alerts: []}
      - alertname: FeedsFailing
        eval_time: 8h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A feed cannot be fetched or read.
              runbook: docs/runbook.md#feedsfailing

  - name: the mail server restarts, and later the password expires
    interval: 1h
    input_series:
      - {series: 'streamfilter_mailbox_failing', values: 0 1 0 0 1x5}
    alert_rule_test:
      - {alertname: MailboxFailing, eval_time: 3h, exp_alerts: []}
      - alertname: MailboxFailing
        eval_time: 8h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The mailbox cannot be read.
              runbook: docs/runbook.md#mailboxfailing

  - name: a bad file
    interval: 1h
    input_series:
      - {series: 'streamfilter_ingest_records_total{source="folder", outcome="refused"}', values: 0x3 2x40}
    alert_rule_test:
      - {alertname: InputRefused, eval_time: 3h, exp_alerts: []}
      - alertname: InputRefused
        eval_time: 5h
        exp_alerts:
          - exp_labels: {severity: warning, source: folder}
            exp_annotations:
              summary: Records in a watched folder or a feed were refused in the last day.
              runbook: docs/runbook.md#inputrefused
      - {alertname: InputRefused, eval_time: 35h, exp_alerts: []}

  - name: a flooded member
    interval: 1h
    input_series:
      - {series: 'streamfilter_members_flooded', values: 0x3 1x5}
    alert_rule_test:
      - {alertname: MembersFlooded, eval_time: 3h, exp_alerts: []}
      - alertname: MembersFlooded
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Some members get far more notifications than the others.
              runbook: docs/runbook.md#membersflooded

  - name: four members are always silent, and then nine
    interval: 1h
    input_series:
      - {series: 'streamfilter_members_silent', values: 4x100 9x30}
    alert_rule_test:
      - {alertname: MembersSilent, eval_time: 100h, exp_alerts: []}
      - alertname: MembersSilent
        eval_time: 120h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More members than usual have had nothing for two weeks.
              runbook: docs/runbook.md#memberssilent

  - name: policy documents reach nobody, at first too few to judge by, and then the share falls
    interval: 1h
    input_series:
      - {series: 'streamfilter_policy_documents', values: 4x11 30x30}
      - {series: 'streamfilter_unreached_share', values: 0.5x11 0.27x11 0.1x18}
    alert_rule_test:
      - {alertname: DocumentsReachNobody, eval_time: 11h, exp_alerts: []}
      - alertname: DocumentsReachNobody
        eval_time: 20h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than a fifth of two weeks' policy documents reached nobody.
              runbook: docs/runbook.md#documentsreachnobody
      - {alertname: DocumentsReachNobody, eval_time: 36h, exp_alerts: []}

  - name: the first silent member
    interval: 1h
    input_series:
      - {series: 'streamfilter_members_silent', values: 0x60 1x20}
    alert_rule_test:
      - {alertname: MembersSilent, eval_time: 60h, exp_alerts: []}
      - alertname: MembersSilent
        eval_time: 78h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More members than usual have had nothing for two weeks.
              runbook: docs/runbook.md#memberssilent

  - name: precision is unknown, then steady, then halves
    interval: 1h
    input_series:
      - {series: 'streamfilter_live_precision', values: NaN NaN NaN 0.5x100 0.25x20}
      - {series: 'streamfilter_live_linked_documents', values: 500x125}
    alert_rule_test:
      - {alertname: PrecisionFalling, eval_time: 100h, exp_alerts: []}
      - alertname: PrecisionFalling
        eval_time: 115h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Live precision is a quarter below its four-week average.
              runbook: docs/runbook.md#precisionfalling

  - name: too few debates to judge precision
    interval: 1h
    input_series:
      - {series: 'streamfilter_live_precision', values: 0.5x100 0.25x20}
      - {series: 'streamfilter_live_linked_documents', values: 20x120}
    alert_rule_test:
      - {alertname: PrecisionFalling, eval_time: 115h, exp_alerts: []}
