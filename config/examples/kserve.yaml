# The KServe logger, with binary CloudEvents: the metadata is in headers.
#   ce_id: r-41   ce_type: org.kubeflow.serving.inference.response
#   {"predictions": [[0.9, 0.1], [0.25, 0.75]]}
# The scikit-learn server sends classes, which are rejected, unless PREDICT_PROBA=true is set for it.
# The caller must send the header Ce-Id, and keep its value as the labels' request_id. Without it,
# the logger invents an id that it never returns, and no label can match.
evaluations:
  fraud:
    predictions:
      topic: inference-log
      # Requests come on the same topic, with the same id.
      where: headers.ce_type == 'org.kubeflow.serving.inference.response'
      # One response scores several rows, so the row's number is part of the id.
      rows: value.predictions
      id: [headers.ce_id, index]
      score: row[1]
      time: headers.ce_time
      model: headers.ce_inferenceservicename
    labels:
      # {"request_id": "r-41", "row": 1, "is_fraud": true}
      topic: reviews
      id: [value.request_id, value.row]
      label: value.is_fraud
