# Holds a rollout's step until streameval has a verdict on the new model version.
# Needs Argo Rollouts 1.8 or later. docs/comparing.md shows the step that uses it.
# To stop waiting, abort the rollout. Argo counts a terminated analysis as a success, and promotes.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: streameval-comparison
spec:
  args:
    - name: prometheus
      value: http://prometheus-operated.monitoring:9090
    # The labels under which Prometheus scrapes one deployment of streameval. Neither has a default,
    # or staging's verdict could promote a model in production.
    - name: namespace
    - name: job
    - name: evaluation
    - name: model
    - name: version
  metrics:
    - name: verdict
      interval: 1m
      # No `count`: an analysis that reaches its count within its limits has succeeded.
      successCondition: result[0] == 1
      consecutiveSuccessLimit: 1
      failureCondition: result[0] == -1
      failureLimit: 0
      # Any other result is inconclusive. After a week of those, the rollout pauses for a person.
      inconclusiveLimit: 10080
      # Prometheus may be unreachable for half an hour before the rollout is aborted. Argo retries an
      # error every 10 seconds, whatever `interval` says.
      consecutiveErrorLimit: 180
      provider:
        prometheus:
          address: "{{args.prometheus}}"
          # -1 if any replica says worse, 1 if all say better or no_worse, else 0, also with no series.
          query: |
            -max(streameval_comparison_verdict{namespace="{{args.namespace}}", job="{{args.job}}", evaluation="{{args.evaluation}}", model="{{args.model}}", model_version="{{args.version}}", verdict="worse"})
            or 0 * max(streameval_comparison_verdict{namespace="{{args.namespace}}", job="{{args.job}}", evaluation="{{args.evaluation}}", model="{{args.model}}", model_version="{{args.version}}", verdict="undecided"})
            or max(streameval_comparison_verdict{namespace="{{args.namespace}}", job="{{args.job}}", evaluation="{{args.evaluation}}", model="{{args.model}}", model_version="{{args.version}}", verdict=~"better|no_worse"})
            or vector(0)
