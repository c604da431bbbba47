# The KServe logger, with a row of probabilities for each instance and a column for each class.
#   ce_id: r-41   ce_type: org.kubeflow.serving.inference.response
#   {"predictions": [[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]]}
# The caller must send the header Ce-Id, and keep its value as the labels' request_id. Without it,
# the logger invents an id that it never returns, and no label can match.
evaluations:
  routing:
    task: multiclass
    # In the order of the columns, which for scikit-learn is the model's `classes_`.
    classes: [billing, login, other]
    predictions:
      topic: inference-log
      where: headers.ce_type == 'org.kubeflow.serving.inference.response'
      # For a flat V2 tensor: reshape(value.outputs[0].data, `3`)
      rows: value.predictions
      id: [headers.ce_id, index]
      scores: row
      time: headers.ce_time
      model: headers.ce_inferenceservicename
    labels:
      # {"request_id": "r-41", "row": 1, "queue": "other"}
      topic: resolved-tickets
      id: [value.request_id, value.row]
      label: value.queue
