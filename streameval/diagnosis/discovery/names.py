"""The words by which people name fields and classes. They break ties, and make the guesses."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ID = _words("id ids key uuid guid ref reference correlation requestid trace txn tx rid")
ENTITY = _words("user customer cust account acct member merchant device session uid userid")
SECRET = _words(
    "password passwd pwd secret token auth authorization apikey credential credentials cookie "
    "signature jwt bearer email phone ssn iban"
)
SCORE = _words(
    "score scores prob probs proba probability probabilities p phat yhat hat confidence conf "
    "logit logits risk propensity pred prediction predictions predicted output outputs out"
)
INPUT = _words("feature features feat feats input inputs instances request x")
LABEL = _words(
    "label labels truth gt target outcome actual y verdict class result defaulted churned"
)
DECISION = _words("decision action predicted prediction pred flagged blocked answer content")
CLASS_NAME = _words("label class name category tag")
KIND = _words("type kind event")
MODEL = _words("model mdl modelid modelname inferenceservicename scorer classifier variant")
VERSION = _words("version ver rev revision modelversion v build prompt")
NOT_OF_A_MODEL = _words(
    "app os sdk api schema spec client browser device phone car vehicle product firmware source"
)
SEGMENT = _words("country region market channel platform device os tier plan segment locale")
AMOUNT = _words("amount amt price")
WEIGHT = _words("weight sampling sample holdout one")

POSITIVE = _words(
    "1 true yes y t positive pos fraud fraudulent spam churn churned default defaulted bad "
    "chargeback abuse toxic malicious anomaly attack clicked converted"
)
NEGATIVE = _words(
    "0 -1 false no n f not non negative neg ok legit legitimate genuine ham good normal benign "
    "clean safe retained stayed paid none"
)
UNDECIDED = _words("unknown pending unsure undecided inconclusive open")


def words_of(text: str) -> list[str]:
    """
    >>> words_of('out."pHat-v2"[1]'), words_of("SCORED_AT")
    (['out', 'p', 'hat', 'v'], ['scored', 'at'])
    """
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]


def is_plain_word(text: str) -> bool:
    """Whether a value reads as a class or a kind, and so is no id or secret, and may be printed.

    >>> [is_plain_word(text) for text in ("not_fraud", "-1", "LABEL_1", "u-4711", "a@b.org")]
    [True, True, True, False, False]
    """
    is_word = re.fullmatch(r"[\w .&/+-]{1,80}", text) and not re.search(r"[^\W_]{25}", text)
    return bool(is_word) and sum(map(str.isdigit, text)) <= 2
