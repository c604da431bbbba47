# streameval's alerts, for every configuration. The service judges, and these rules pass its
# verdicts on. docs/alerts.md explains them and has the runbook.
#
# Needs Prometheus 2.42 or later. Keep the rules in one group and in this order: each reads those
# above it. Targets with the same `namespace` and `job` are replicas of one deployment.
groups:
- name: streameval
  rules:
  # Only a replica that is up to date is believed, so a backlog pages nobody about the past.
  - record: streameval:replica:delay_seconds
    expr: |
      timestamp(streameval_window_end_timestamp_seconds) - streameval_window_end_timestamp_seconds
  - record: streameval:replica:current
    expr: streameval:replica:delay_seconds < 300
  # A replica lists all its evaluations or none, so one that no list has is no longer configured.
  - record: streameval:evaluation:removed
    expr: |
      group by (namespace, job, evaluation) (present_over_time(streameval_evaluation_up[2h]))
      and on (namespace, job) streameval_evaluation_up
      unless on (namespace, job, evaluation) streameval_evaluation_up
  # Through up to an hour with no current replica, as in a restart, the last verdicts stand.
  - record: streameval:evaluation:away
    expr: |
      group by (namespace, job, evaluation) (present_over_time(streameval:replica:current[1h]))
      unless on (namespace, job, evaluation) streameval:replica:current
      unless on (namespace, job, evaluation) streameval:evaluation:removed

  # Replicas speak as one. To keep your tags, these five drop the labels that tell replicas
  # apart. If your targets have others, add them.
  - record: streameval:check:failing
    expr: |
      group without (instance, pod, node, replica, prometheus_replica) (
        streameval_check_failing == 1 and on (job, instance, evaluation) streameval:replica:current)
      or streameval:check:failing and on (namespace, job, evaluation) streameval:evaluation:away
  - record: streameval:problem:present
    expr: |
      group without (instance, pod, node, replica, prometheus_replica) (
        streameval_problem == 1 and on (job, instance, evaluation) streameval:replica:current)
      or streameval:problem:present and on (namespace, job, evaluation) streameval:evaluation:away
  - record: streameval:evaluation:tags
    expr: group without (instance, pod, node, replica, prometheus_replica) (streameval_evaluation_up)
  # How often a fall has got clearly worse. It never goes back, whichever replica is in use.
  - record: streameval:check:worsenings
    expr: |
      max without (instance, pod, node, replica, prometheus_replica) (
        streameval_check_worsenings and on (job, instance, evaluation) streameval:replica:current
        or streameval:check:worsenings or 0 * streameval:check:failing)
      and streameval:check:failing
  # Whether every replica takes it for the same fault as an incident that was told before it.
  - record: streameval:check:follows
    expr: |
      min without (instance, pod, node, replica, prometheus_replica) (
        streameval_check_follows and on (job, instance, evaluation) streameval:replica:current)
      or streameval:check:follows and on (namespace, job, evaluation) streameval:evaluation:away

  # The label `worsenings` makes a worse fall a new alert, and `follows_another` keeps all but one
  # of a fault's alerts from being sent. An alert that has been sent is never taken back.
  - record: streameval:check:numbered
    expr: |
      count_values without () ("worsenings", streameval:check:worsenings > 0)
      or ignoring (worsenings) streameval:check:failing
  - record: streameval:check:alerting
    expr: |
      label_replace(
        streameval:check:numbered and ignoring (worsenings) streameval:check:follows == 1
        unless ignoring (alertname, alertstate, kind) ALERTS{alertstate="firing", check!=""},
        "follows_another", "true", "", "")
      or ignoring (follows_another) streameval:check:numbered

  - alert: StreamevalRecallBelowFloor
    expr: streameval:check:alerting{check="min_recall", segment="", class=""}
    labels: {kind: min_recall}
    annotations:
      runbook: docs/alerts.md#streamevalrecallbelowfloor
      summary: &verdict >-
        {{ $of := printf "{namespace=%q, job=%q, evaluation=%q, model=%q, model_version=%q, check=%q, segment=%q, segment_value=%q, class=%q}"
        $labels.namespace $labels.job $labels.evaluation $labels.model $labels.model_version $labels.check $labels.segment $labels.segment_value $labels.class -}}
        {{ $last := "min(streameval_check_%[1]s%[2]s) or min(last_over_time(streameval_check_%[1]s%[2]s[1h]))" -}}
        {{ $observed := 0.0 -}}
        {{ if eq $labels.check "scores_stuck" }}Scores are stuck. The share of the commonest score
        {{- else if eq $labels.check "max_flag_rate_change" }}The flag rate
        {{- else if eq $labels.check "max_false_positive_rate" }}The false positive rate
        {{- else if eq $labels.check "min_amount_recall" }}Recall by amount
        {{- else if eq $labels.check "min_f1" }}F1
        {{- else if match "precision" $labels.check }}Precision
        {{- else }}Recall{{ end }} of {{ $labels.model }}
        {{- with $labels.model_version }} {{ . }}{{ end }}
        {{- with $labels.segment }} for {{ . }} = {{ $labels.segment_value }}{{ end }}
        {{- with $labels.class }} for class {{ . }}{{ end }}
        {{- range query (printf $last "observed" $of) }}{{ $observed = .Value }} is {{ printf (or (and (gt .Value 0.0) (lt .Value 0.01) "%.2g") "%.3f") .Value }}{{ end }}
        {{- range query (printf $last "sample_size" $of) }} (n = {{ printf "%.0f" .Value }}){{ end }}
        {{- range query (printf $last "since_timestamp_seconds" $of) }} since {{ (toTime .Value).Format "2006-01-02 15:04 MST" }}{{ end }}
        {{- range query (printf $last "target" $of) }}, {{ if gt $observed .Value }}above{{ else }}below{{ end }} {{ printf (or (and (gt .Value 0.0) (lt .Value 0.01) "%.2g") "%.3f") .Value }}{{ end }}
        {{- range query (printf $last "usual" $of) }}. It is usually {{ printf (or (and (gt .Value 0.0) (lt .Value 0.01) "%.2g") "%.3f") .Value }}{{ end }}
        {{- if $labels.worsenings }}. It has got clearly worse{{ end }}
        {{- range query (printf "topk(1, streameval_check_cause_info%s)" $of) }}
        {{- if eq .Labels.kind "everywhere" }}. No {{ if $labels.segment }}narrower{{ else }}one{{ end }} slice explains it{{ else }}. Look first at {{ .Labels.cause }}{{ end }}{{ end }}
      # A service with no `http.external_url` is linked to at the address that is scraped. Ids can
      # differ between replicas, so an incident is named by its check and its start.
      page_url: &view >-
        {{ range query (printf "topk(1, last_over_time(streameval_page_info{namespace=%q, job=%q}[1h]))" $labels.namespace $labels.job) -}}
        {{ or .Labels.url (print "http://" .Labels.instance) }}/?evaluation={{ urlquery $labels.evaluation }}
        {{- with $labels.model }}&model={{ urlquery . }}&version={{ urlquery $labels.model_version }}{{ end }}
        {{- with $labels.segment }}&segment={{ urlquery . }}&segment_value={{ urlquery $labels.segment_value }}{{ end }}
        {{- with $labels.class }}&class={{ urlquery . }}{{ end }}
        {{- with $labels.check }}&check={{ . }}
        {{- range query (printf "max(last_over_time(streameval_check_since_timestamp_seconds{namespace=%q, job=%q, evaluation=%q, model=%q, model_version=%q, check=%q, segment=%q, segment_value=%q, class=%q}[1h]))"
        $labels.namespace $labels.job $labels.evaluation $labels.model $labels.model_version . $labels.segment $labels.segment_value $labels.class) }}&since={{ printf "%.0f" .Value }}{{ end }}{{ end }}{{ end }}
      runbook_url: &runbook >-
        {{ range query (printf "topk(1, last_over_time(streameval_page_info{namespace=%q, job=%q}[1h]))" $labels.namespace $labels.job) -}}
        {{ or .Labels.url (print "http://" .Labels.instance) }}/runbook{{ end }}
        {{- if $labels.segment }}#segment{{ else if $labels.class }}#class{{ else }}{{ with or $labels.check $labels.problem }}#{{ . }}{{ end }}{{ end }}
  - alert: StreamevalRecallDropped
    expr: streameval:check:alerting{check="max_recall_drop", segment="", class=""}
    labels: {kind: max_recall_drop}
    annotations:
      runbook: docs/alerts.md#streamevalrecalldropped
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalRecallDecayed
    expr: streameval:check:alerting{check="max_recall_decay", segment="", class=""}
    labels: {kind: max_recall_decay}
    annotations:
      runbook: docs/alerts.md#streamevalrecalldecayed
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalAmountRecallBelowFloor
    expr: streameval:check:alerting{check="min_amount_recall", segment="", class=""}
    labels: {kind: min_amount_recall}
    annotations:
      runbook: docs/alerts.md#streamevalamountrecallbelowfloor
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalScoresStuck
    expr: streameval:check:alerting{check="scores_stuck", segment="", class=""}
    labels: {kind: scores_stuck}
    annotations:
      runbook: docs/alerts.md#streamevalscoresstuck
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  # Stuck scores move the flag rate too, and say more, so they get the time to show.
  - alert: StreamevalFlagRateChanged
    expr: streameval:check:alerting{check="max_flag_rate_change", segment="", class=""}
    for: 10m
    labels: {kind: max_flag_rate_change}
    annotations:
      runbook: docs/alerts.md#streamevalflagratechanged
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  # These four give a fault of the labels the time to show. They go on for as long, so that a fall
  # that gets worse does not resolve while its next alert waits.
  - alert: StreamevalPrecisionBelowFloor
    expr: streameval:check:alerting{check="min_precision", segment="", class=""}
    for: 5m
    keep_firing_for: 5m
    labels: {kind: min_precision}
    annotations:
      runbook: docs/alerts.md#streamevalprecisionbelowfloor
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalPrecisionDropped
    expr: streameval:check:alerting{check="max_precision_drop", segment="", class=""}
    for: 5m
    keep_firing_for: 5m
    labels: {kind: max_precision_drop}
    annotations:
      runbook: docs/alerts.md#streamevalprecisiondropped
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalF1BelowFloor
    expr: streameval:check:alerting{check="min_f1", segment="", class=""}
    for: 5m
    keep_firing_for: 5m
    labels: {kind: min_f1}
    annotations:
      runbook: docs/alerts.md#streamevalf1belowfloor
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalFalsePositiveRateHigh
    expr: streameval:check:alerting{check="max_false_positive_rate", segment="", class=""}
    for: 5m
    keep_firing_for: 5m
    labels: {kind: max_false_positive_rate}
    annotations:
      runbook: docs/alerts.md#streamevalfalsepositiveratehigh
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalSegmentFailing
    expr: streameval:check:alerting{segment!=""}
    annotations:
      runbook: docs/alerts.md#streamevalsegmentfailing
      summary: *verdict
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalClassFailing
    expr: streameval:check:alerting{class!=""}
    annotations:
      runbook: docs/alerts.md#streamevalclassfailing
      summary: *verdict
      page_url: *view
      runbook_url: *runbook

  - alert: StreamevalPredictionsStopped
    expr: streameval:problem:present{problem="predictions_stopped"}
    for: 5m
    keep_firing_for: 5m
    labels: {severity: critical, stream: predictions}
    annotations:
      runbook: docs/alerts.md#streamevalpredictionsstopped
      summary: "The predictions of {{ $labels.evaluation }} have stopped"
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalLabelsStopped
    expr: streameval:problem:present{problem="labels_stopped"}
    for: 5m
    keep_firing_for: 5m
    labels: {severity: critical, stream: labels}
    annotations:
      runbook: docs/alerts.md#streamevallabelsstopped
      summary: "The labels of {{ $labels.evaluation }} have stopped, while its predictions go on"
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalLabelsNotMatching
    expr: streameval:problem:present{problem=~"labels_not_matching|labels_too_late|classes_not_matching"}
    for: 10m
    keep_firing_for: 5m
    labels: {severity: critical}
    annotations:
      runbook: docs/alerts.md#streamevallabelsnotmatching
      summary: >-
        The labels of {{ $labels.evaluation }}
        {{ if eq $labels.problem "labels_too_late" }}come after label_wait{{ else if eq $labels.problem "classes_not_matching" }}name other classes than its predictions{{ else }}do not match its predictions{{ end }}
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalManyRejections
    expr: streameval:problem:present{problem="many_rejections"}
    for: 10m
    keep_firing_for: 10m
    labels: {severity: warning}
    annotations:
      runbook: docs/alerts.md#streamevalmanyrejections
      summary: "Many events of {{ $labels.evaluation }} are rejected"
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalRecordsLost
    expr: streameval:problem:present{problem="records_lost"}
    labels: {severity: warning}
    annotations:
      runbook: docs/alerts.md#streamevalrecordslost
      summary: "Kafka deleted records of {{ $labels.evaluation }} before they were read"
      page_url: *view
      runbook_url: *runbook
  # These two go on for an hour after their problem. `keep_firing_for` would outlast a removal too.
  - alert: StreamevalLabelCoverageBiased
    expr: |
      streameval:problem:present{problem="label_coverage_biased"}
      or last_over_time(streameval:problem:present{problem="label_coverage_biased"}[1h])
        and on (namespace, job, evaluation, problem) ALERTS{alertname="StreamevalLabelCoverageBiased", alertstate="firing"}
        unless on (namespace, job, evaluation) streameval:evaluation:removed
    for: 30m
    labels: {severity: warning}
    annotations:
      runbook: docs/alerts.md#streamevallabelcoveragebiased
      summary: "The labels of {{ $labels.evaluation }} are a biased sample, so its recall is biased"
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalLimitReached
    expr: |
      streameval:problem:present{problem=~"scores_crowded|names_overflowing"}
      or last_over_time(streameval:problem:present{problem=~"scores_crowded|names_overflowing"}[1h])
        and on (namespace, job, evaluation, problem) ALERTS{alertname="StreamevalLimitReached", alertstate="firing"}
        unless on (namespace, job, evaluation) streameval:evaluation:removed
    for: 30m
    labels: {severity: warning}
    annotations:
      runbook: docs/alerts.md#streamevallimitreached
      summary: >-
        The numbers of {{ $labels.evaluation }} lack detail: it has too many
        {{ if eq $labels.problem "scores_crowded" }}scores in one bin{{ else }}models, classes or segment values{{ end }}
      page_url: *view
      runbook_url: *runbook

  - alert: StreamevalDown
    expr: |
      group by (namespace, job) (
        present_over_time(streameval_build_info[1d]) or up{job=~"(.*-)?streameval"} == 0)
      unless on (namespace, job) (streameval_evaluation_info or streameval_evaluation_up)
    for: 5m
    labels: {severity: critical}
    annotations:
      runbook: docs/alerts.md#streamevaldown
      summary: No replica of {{ $labels.job }} has reported for 5 minutes
  - alert: StreamevalKafkaDown
    expr: |
      streameval:evaluation:tags
      and on (namespace, job, evaluation) max by (namespace, job, evaluation) (streameval_source_up) == 0
    for: 3m
    keep_firing_for: 2m
    labels: {severity: critical}
    annotations:
      runbook: docs/alerts.md#streamevalkafkadown
      summary: "{{ $labels.evaluation }} cannot read its topics"
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalFallingBehind
    expr: |
      streameval:evaluation:tags and on (namespace, job, evaluation) streameval_source_up == 1
      unless on (namespace, job, evaluation) streameval:replica:current
    for: 5m
    keep_firing_for: 2m
    labels: {severity: critical}
    annotations:
      runbook: docs/alerts.md#streamevalfallingbehind
      summary: "The numbers of {{ $labels.evaluation }} are over 5 minutes old, or missing"
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalEvaluationStopped
    expr: |
      streameval:evaluation:tags
      and on (namespace, job, evaluation) max by (namespace, job, evaluation) (streameval_evaluation_up) == 0
    for: 2m
    keep_firing_for: 2m
    labels: {severity: critical}
    annotations:
      runbook: docs/alerts.md#streamevalevaluationstopped
      summary: "{{ $labels.evaluation }} has stopped on a fault, and is not being watched"
      page_url: *view
      runbook_url: *runbook
  - alert: StreamevalReloadFailed
    expr: min by (namespace, job) (streameval_config_last_reload_successful) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      runbook: docs/alerts.md#streamevalreloadfailed
      summary: "{{ $labels.job }} refused its new configuration, and runs an older one"
  - alert: StreamevalConfigFileInvalid
    expr: min by (namespace, job, file) (streameval_config_file_valid) == 0
    for: 2m
    labels: {severity: warning}
    annotations:
      runbook: docs/alerts.md#streamevalconfigfileinvalid
      summary: "{{ $labels.job }} refused {{ $labels.file }}, which runs as its last good version or not at all"
  - alert: StreamevalReplicaDown
    expr: |
      group by (namespace, job, instance) (
        up == 0 and on (namespace, job) streameval:replica:current
        or streameval_evaluation_up and on (namespace, job, evaluation) streameval:replica:current
          unless on (job, instance, evaluation) streameval:replica:current)
    for: 15m
    labels: {severity: warning}
    annotations:
      runbook: docs/alerts.md#streamevalreplicadown
      summary: "{{ $labels.instance }} has been down or behind for 15 minutes; another replica is in use"
