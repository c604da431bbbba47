# A Hugging Face text-classification pipeline with several classes, keyed by the message's id.
# Call it with top_k=None for every class's score. With only the winner's, the confusion matrix is
# the same, but log loss and the classes' curves take the missing scores for 0.
#   [{"label": "joy", "score": 0.8}, {"label": "anger", "score": 0.15}, {"label": "fear", "score": 0.05}]
# With top_k set in pipeline(...), that list comes inside another. `value[]` reads either.
evaluations:
  emotion:
    task: multiclass
    predictions: {topic: emotions, id: key, scores: "value[]"}
    labels:
      # {"emotion": "joy"}
      topic: annotations
      id: key
      label: value.emotion
  # The same shape from a multilabel model, whose scores need not add up to 1.
  moderation:
    task: multilabel
    predictions: {topic: toxicity, id: key, scores: "value[]"}
    labels:
      # {"violations": ["insult", "threat"]}, or [] for a post that is fine
      topic: reviews
      id: key
      label: value.violations
    threshold: 0.5
    class_thresholds: {threat: 0.2}
