"""A key accepts the answer, names the likely mistakes, and shows neither."""

import base64
import json

import numpy as np
import pandas as pd
import pytest

import qmib
from qmib.practice import RIGHT, WRONG, reply, seal

SHARE = seal("1.1", 0.172, {0.086: "One tail."}, 0.007, True)
ROWS = seal("9.1", 1589.5, {690.3: "Base ten."}, 6, False)
CHOICE = seal(
    "2.2", "ridge", {"lasso": "It selects.", "stepwise": "It jumps."}, 0, False
)
# The site's script is given the same cases.
CASES = [
    *(
        (SHARE, typed, RIGHT)
        for typed in ("0.17", ".172", "17", " 17 %", "0,17", "0,172")
    ),
    (SHARE, "1/6", RIGHT),
    (SHARE, "17 per cent", RIGHT),
    (ROWS, "1590 rows", RIGHT),
    (seal("2.2", 0.8, {0: "Adjusted."}, 0.015, True), "0.5", WRONG),
    (SHARE, "8.6", "One tail."),
    *((SHARE, typed, WRONG) for typed in ("0.17%", "0.2", "−0.17", "0")),
    *((SHARE, typed, "Give one number.") for typed in ("", "about 17", "1/0", "inf")),
    *((ROWS, typed, RIGHT) for typed in ("1590", "1,590", "1 590", "1589,5", "1.59e3")),
    (ROWS, "690", "Base ten."),
    (ROWS, "159000", WRONG),
]


@pytest.mark.parametrize(("key", "typed", "expected"), CASES)
def test_an_answer_as_people_type_it(key, typed, expected):
    assert reply(key, typed) == expected


def test_within_the_tolerance_is_right_and_twice_as_far_is_not():
    rng = np.random.default_rng(0)
    for right, within in zip(
        rng.normal(0, 50, 100), rng.uniform(0.001, 2, 100), strict=True
    ):
        key = seal("1.1", right, {right + within: "A near mistake."}, within, False)
        for sign in (-1, 1):
            assert reply(key, right + sign * 0.99 * within) == RIGHT
            assert reply(key, right + sign * 2.01 * within) != RIGHT


def test_a_computed_result_may_be_any_one_number():
    for result in (np.float32(0.172), pd.Series([0.172]), np.array([[17.2]])):
        assert reply(SHARE, result) == RIGHT
    for result in (..., None, np.nan, [0.172, 0.3], pd.DataFrame({"a": [1, 2]})):
        assert reply(SHARE, result) == "Give one number."


def test_choices_are_in_alphabetical_order():
    replies = [reply(CHOICE, letter) for letter in ("a", "(B)", "c")]
    assert replies == ["It selects.", RIGHT, "It jumps."]
    assert 'from "a" to "c"' in reply(CHOICE, "ridge")


@pytest.mark.parametrize("key", [SHARE, ROWS, CHOICE])
def test_a_key_shows_nothing(key):
    replies = [base64.b64decode(code) for code in key["replies"]]
    assert (
        len({len(each) for each in replies}) == 1
    )  # or the shortest would be "Right."
    text = json.dumps(key).encode() + b"".join(replies)
    assert not any(s in text for s in (b"Right", b"172", b"1589", b"ridge", b"tail"))


def test_the_checker_prints_its_reply(capsys):
    check = qmib.Checker(json.dumps({"1.1": SHARE}))
    check("1.1", 0.17)
    assert capsys.readouterr().out == "Right.\n"
    with pytest.raises(qmib.InputError, match="1.1"):
        check("1.2", 0.17)
