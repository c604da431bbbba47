# One incident, one notification. Add an integration to each receiver, or copy the route and the
# inhibitions into your own configuration.
route:
  receiver: ticket
  group_by: [namespace, job, evaluation]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # An evaluation's `tags` are labels of its alerts. Add a route like this one for each team.
    - matchers: ['team="payments"']
      receiver: payments-ticket
      routes:
        - matchers: ['severity="critical"']
          receiver: payments-page
    - matchers: ['severity="critical"']
      receiver: page

receivers:
  - name: page
  - name: ticket
  - name: payments-page
  - name: payments-ticket

inhibit_rules:
  # While the service is down, it has nothing else to say.
  - source_matchers: ['alertname="StreamevalDown"']
    target_matchers: ['alertname=~"Streameval.+"', 'alertname!="StreamevalDown"']
    equal: [namespace, job]
  # The alert that names the file says more.
  - source_matchers: ['alertname="StreamevalConfigFileInvalid"']
    target_matchers: ['alertname="StreamevalReloadFailed"']
    equal: [namespace, job]
  # An evaluation that cannot see silences itself alone.
  - source_matchers: ['alertname=~"Streameval(KafkaDown|FallingBehind|EvaluationStopped)"']
    target_matchers: ['alertname=~"Streameval.+"', 'alertname!~"Streameval(Down|KafkaDown|EvaluationStopped)"']
    equal: [namespace, job, evaluation]
  # A broken stream explains the evaluation's other problems.
  - source_matchers: ['alertname=~"Streameval(PredictionsStopped|LabelsStopped|LabelsNotMatching)"']
    target_matchers: ['alertname=~"Streameval.+"', 'severity="warning"', 'check=""']
    equal: [namespace, job, evaluation]
  # A drop that has paged need not page again as it passes the floor, or takes precision with it.
  - source_matchers: ['alertname="StreamevalRecallDropped"']
    target_matchers: ['alertname=~"Streameval(Recall|Precision)BelowFloor"']
    equal: [namespace, job, evaluation, model, model_version]
  - source_matchers: ['alertname="StreamevalRecallBelowFloor"']
    target_matchers: ['alertname="StreamevalPrecisionBelowFloor"']
    equal: [namespace, job, evaluation, model, model_version]
  - source_matchers: ['alertname=~"Streameval(Segment|Class)Failing"', 'check="max_recall_drop"']
    target_matchers: ['alertname=~"Streameval(Segment|Class)Failing"', 'check!="max_recall_drop"']
    equal: [namespace, job, evaluation, model, model_version, segment, segment_value, class, severity]
