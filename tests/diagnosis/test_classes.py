"""`check --sample` with several classes."""

CLASSES = ["billing", "login", "other"]
SCORES, DECISION = {"scores": "value.scores"}, {"decision": "value.queue"}


def tickets(check, **fields):
    scores = [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]
    predictions = check.predictions(scores=lambda n: scores[n % 3], **fields)
    return predictions, check.labels(label=lambda n: CLASSES[n % 3])


def test_a_right_configuration_has_no_warning_and_counts_the_bytes_of_its_scores(check):
    output = check(*tickets(check), task="multiclass", classes=CLASSES, predictions=SCORES)
    assert (output.warnings, output.error) == ([], None)
    assert "of 73 bytes" in output.text and "(negative)" not in output.text


def test_classes_in_another_order_than_the_scores(check):
    swapped = ["login", "billing", "other"]
    output = check(*tickets(check), task="multiclass", classes=swapped, predictions=SCORES)
    assert "billing is predicted as login" in output.warning


def test_streams_that_name_their_classes_differently(check):
    events = tickets(check, queue=lambda n: f"LABEL_{n % 3}")
    problems = check(*events, task="multiclass", predictions=DECISION).problems
    assert "gives 'LABEL_0', 'LABEL_1', 'LABEL_2'" in problems["classes_not_matching"]


def test_free_text(check):
    events = tickets(check, queue=lambda n: f"answer {n}" if n % 2 else "login")
    output = check(*events, task="multiclass", predictions=DECISION, limits={"max_classes": 20})
    assert "`limits.max_classes`" in output.problems["names_overflowing"]


def test_multilabel_labels_that_are_text(check):
    output = check(*tickets(check), task="multilabel", classes=CLASSES, predictions=SCORES)
    assert "to_list(value.label)" in output.warnings[0] and output.error


def test_multilabel_lists(check):
    labels = check.labels(label=lambda n: CLASSES[: n % 3])
    output = check(
        tickets(check)[0], labels, task="multilabel", classes=CLASSES, predictions=SCORES
    )
    assert (output.warnings, output.error) == ([], None)


def test_a_binary_evaluation_of_several_classes_points_to_task(check):
    assert "`task: multiclass`" in check(*tickets(check)).warnings[0]
