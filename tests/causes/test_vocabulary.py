import numpy as np
import pytest

from streameval.core.causes.slices import Column
from streameval.core.causes.vocabulary import NULL, Vocabulary
from streameval.core.types import DAY
from streameval.decoding.field_values import concatenated, field_values, object_columns


def encoded(vocabulary, values, day=0):
    column, time = field_values(values), np.full(len(values), day * DAY)
    if isinstance(column, np.ndarray):
        return vocabulary.encode_numbers(column, time)
    return vocabulary.encode_texts(column.values, column.codes, time)


def read_back(batches, name="x"):
    vocabulary = Vocabulary(name, 1)
    codes = np.concatenate([encoded(vocabulary, batch) for batch in batches])
    column = Column.of_field(vocabulary)
    return [column.texts[level] for level in column.levels(codes)], codes


SHAPES = {
    "normal": lambda chance, n: chance.normal(size=n),
    "money": lambda chance, n: chance.lognormal(3, 2, n).round(2),
    "narrow": lambda chance, n: chance.uniform(40.5, 40.9, n),
    "sentinel": lambda chance, n: np.where(chance.random(n) < 0.01, -999999, chance.random(n)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_numbers_get_the_same_ranges_in_any_batches_and_fit_a_byte(shape):
    numbers = SHAPES[shape](np.random.default_rng(0), 20_000).tolist()
    whole, _ = read_back([numbers])
    small = [numbers[start : start + 7] for start in range(0, 700, 7)]
    in_pieces, codes = read_back([*small, numbers[700:]])
    as_text, _ = read_back([[*map(repr, numbers[::-1])]])

    assert whole == in_pieces == as_text[::-1]
    assert codes.dtype == np.uint8
    edges = np.array(whole, float)
    assert len({*whole}) > 30
    assert (edges <= np.array(numbers) + 1e-6).all()
    assert (np.diff(edges[np.argsort(numbers)]) >= 0).all()


def test_few_values_are_kept_as_they_are_spelled():
    values = ["5.1", "5.10", None, "", "NA", True, 7, [1, 2]]
    assert read_back([values])[0] == ["5.1", "5.10", NULL, NULL, "NA", "true", "7", "[1,2]"]


@pytest.mark.parametrize(
    ("name", "value"),
    [("user", "u{}".format), ("orderId", int), ("paid_at", lambda n: 1_700_000_000 + n)],
)
@pytest.mark.parametrize("batch", [50, 2000])
def test_an_id_is_left_out_and_its_values_are_forgotten(name, value, batch):
    vocabulary = Vocabulary(name, 1)
    for start in range(0, 2000, batch):
        encoded(vocabulary, [*map(value, range(start, start + batch))])
    assert (vocabulary.is_id, vocabulary.texts) == (True, {})


def test_a_value_that_no_longer_comes_is_forgotten():
    vocabulary = Vocabulary("app", 1)
    encoded(vocabulary, ["old", "kept"], day=0)
    encoded(vocabulary, ["kept"], day=5)
    vocabulary.expire(3 * DAY)
    assert [*vocabulary.texts.values()] == ["kept"]


def test_objects_are_flattened_and_may_lack_keys_or_change_their_type():
    first, faults = object_columns([{"a": 1, "d": {"os": "ios"}, "score": 1}, None, 3], {"score"})
    second, _ = object_columns([{"a": "many"}], ())
    joined = concatenated([first, second], [3, 1])
    texts = {name: [own.values[code] for code in own.codes] for name, own in joined.items()}
    assert texts == {"a": ["1", NULL, NULL, "many"], "d.os": ["ios", NULL, NULL, NULL]}
    assert [*faults] == [2]
