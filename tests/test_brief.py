import math

import pytest

from benchvet.audit.spec.reading import Brief


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("It must be within **0.1% accuracy**.", 0.2),
        ("Answers are accepted to ±0.05.", 0.05),
        ("We use a relative tolerance of 1e-3.", 0.2),
        ("A 2% tolerance applies.", 4),
        ("It must be right within 5 minutes.", math.inf),
        ("A rough estimate will do.", math.inf),
        ("Estimate it to within 0.5.", 0.5),
        ("Exit with error code 3 on bad input.", None),
        ("Write the total.", None),
    ],
)
def test_the_error_that_is_allowed_in_200(text, allowed):
    assert Brief(text).tolerance(200, "seconds") == (allowed and pytest.approx(allowed))


@pytest.mark.parametrize(
    ("text", "free"),
    [
        ("Give `total`, and an optional `label`.", {"label"}),
        ("Give `total` (a number) and `label` (any text you like).", {"label"}),
        ("`total` and `label` are optional.", {"total", "label"}),
        ("- `total`: the sum\n- `label`: a word for it. It is not graded.", {"label"}),
        ("Give `total` and `label`. A line might look like {}.", set()),
    ],
)
def test_which_keys_are_free(text, free):
    keys = {"total", "label"}
    assert {key for key in keys if Brief(text).freedom_of(key, keys) == 2} == free


def test_an_optional_file_does_not_excuse_its_neighbour():
    brief = Brief("Write the answer to out.csv, and if you like keep your working in\nwork.txt.")
    assert [brief.file_is_optional(path) for path in ("/app/out.csv", "/app/work.txt")] == [False, True]
    assert not brief.names_file("/app/answer")


def test_any_order_does_not_make_a_file_free_text():
    assert not Brief("List the ids in ids.txt, in any order.").file_is_free_text("/app/ids.txt")
    assert Brief("Put any remarks in ids.txt.").file_is_free_text("/app/ids.txt")


def test_a_tolerance_for_one_key_is_not_stated_for_another():
    brief, keys = Brief("Give `mass` within 0.1. Give `cost` too."), {"mass", "cost"}
    assert {key: brief.concerning(key, keys).tolerance(5, key) for key in keys} == {"mass": 0.1, "cost": None}


@pytest.mark.parametrize(
    ("text", "is_open"),
    [
        ("Put your guesses for the pin in pins.txt.", True),
        ("You may list several candidates.", True),
        ("Name the culprit. Extra names are ignored.", True),
        ("Do not guess: write the pin to pin.txt.", False),
        ("Count the votes of all candidates.", False),
    ],
)
def test_an_answer_may_hold_wrong_entries_where_the_instruction_invites_them(text, is_open):
    assert Brief(text).is_open == is_open
