# The KServe logger, with structured CloudEvents and the V2 (Open Inference) protocol.
#   {"id": "r-41", "type": "org.kubeflow.serving.inference.response", "time": "...",
#    "data": {"model_name": "fraud", "model_version": "7",
#             "outputs": [{"name": "proba", "shape": [2, 2], "data": [0.9, 0.1, 0.25, 0.75]}]}}
# The caller must send the header Ce-Id, and keep its value as the labels' request_id. Without it,
# the logger invents an id that it never returns, and no label can match.
evaluations:
  fraud:
    predictions:
      topic: inference-log
      where: ends_with(value.type, '.response')
      # Name your server's output: KServe's own say output-0, and MLServer predict_proba. The tensor
      # may be flat or nested. Its shape keeps a list of classes from passing for probabilities.
      rows: reshape(value.data.outputs[?name == 'proba' && shape[1] == `2`].data | [0], `2`)
      id: [value.id, index]
      score: row[1]
      time: value.time
      model: value.data.model_name
      version: value.data.model_version
    labels:
      # {"request_id": "r-41", "labels": [0, 1]}
      topic: reviews
      rows: value.labels
      id: [value.request_id, index]
      label: row
