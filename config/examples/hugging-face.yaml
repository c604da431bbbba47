# A Hugging Face text-classification pipeline with two classes, keyed by the message's id.
# The classes are sorted by score, and by default only the winner is sent.
#   [{"label": "ham", "score": 0.8}]
# With top_k set in pipeline(...), that list comes inside another. `value[]` reads either.
evaluations:
  spam:
    predictions:
      topic: classified
      id: key
      # When the other class wins, the score of spam is what is left. Spell both as the model does:
      # one that has no names says LABEL_0 and LABEL_1. Any other class is rejected.
      score: >-
        value[] | [0]
        | if(label == 'spam', score, if(label == 'ham', complement(score), `null`))
    labels:
      # {"verdict": "spam"}
      topic: moderation
      id: key
      label: value.verdict
    positive: spam
    negative: ham
