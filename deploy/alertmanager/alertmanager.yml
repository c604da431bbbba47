# One fault, one notification. Add an integration to each receiver, or copy the route and the
# inhibitions into your own configuration.
route:
  receiver: ticket
  # A fall that gets clearly worse is a group of its own, so that it pages again at once, even where
  # the first page has been acknowledged.
  group_by: [namespace, job, evaluation, worsenings]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # A fault that fails several checks is told by one of them. Keep this route first.
    - matchers: ['follows_another="true"']
      receiver: nobody
    # An evaluation's `tags` are labels of its alerts. Add a route like this one for each team.
    - matchers: ['team="payments"']
      receiver: payments-ticket
      routes:
        - matchers: ['severity="critical"']
          receiver: payments-page
    - matchers: ['severity="critical"']
      receiver: page

receivers:
  - name: nobody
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
