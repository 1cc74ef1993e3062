"""How instructions are read, on ones of the length that public tasks have."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchvet import api
from benchvet.audit.spec import cues
from benchvet.audit.spec.corrections import Corrections
from benchvet.audit.spec.reading import Spec
from benchvet.variants.model import Aspect

REPORT, STOPS, NOTES = "/app/report.json", "/app/stops.csv", "/app/notes.md"
KEYS = {"total_km", "mean_delay", "worst_line", "remark"}
BUSES = """\
# Bus punctuality

The depot exports one row for each trip to `/app/trips.csv`. The file `sample.csv` is a random sample of last year's
export, and holds at most 100 rows. Some trips were logged twice, and those rows are identical in every column. Our old
dashboard was sorted by a hash of the driver's name, which nobody misses.

## The report

Drop the repeated trips, and write `/app/report.json` with these keys:

- `total_km`: the sum of all distances.
- `mean_delay`: the mean delay in seconds. {delay}
- `worst_line`: the line with the highest mean delay.
- `remark`: a sentence for the manager, in your own words.

```json
{{"total_km": 12.5, "mean_delay": 40.2, "worst_line": "7", "remark": "..."}}
```

## The stops

List every stop that was skipped in `/app/stops.csv`, in any order. Counts there must be within 2%.

If you like, keep your working in
`/app/notes.md`. Do not change the export. Check your work with `python3 check.py report.json`.

{closing}
"""


def passage(path, text=None, delay="", closing="", **corrections):
    spec = Spec.read(text or BUSES.format(delay=delay, closing=closing), {}, Corrections(**corrections))
    return spec.about(path, [REPORT, STOPS, NOTES])


def test_the_instruction_is_as_long_as_a_public_one():
    assert len(BUSES.split()) > 150


def test_a_stray_word_in_a_description_switches_nothing_off():
    report = passage(REPORT)
    assert (report.is_open, report.is_exact, report.unclear_tolerance) == (False, False, None)


def test_what_is_said_of_one_output_is_not_said_of_another():
    report, stops = passage(REPORT), passage(STOPS)
    assert (bool(report.says(cues.ANY_ORDER)), bool(stops.says(cues.ANY_ORDER))) == (False, True)
    assert [passage(path).is_optional() for path in (REPORT, STOPS, NOTES)] == [False, False, True]
    assert not stops.is_free()
    assert stops.tolerance(100, "count")[0] == 2


@pytest.mark.parametrize(
    ("closing", "is_open"),
    [
        ("Any valid answer is accepted.", True),
        ("You may list several candidates.", True),
        ("Extra names are ignored.", True),
        ("Choose three lines to close.", True),
        ("Do not guess.", False),
        ("The fleet has at least 20 buses.", False),
    ],
)
def test_a_general_demand_governs_every_output(closing, is_open):
    assert passage(REPORT, closing=closing).is_open == is_open


def test_a_demand_of_exact_bytes_holds_where_it_is_made():
    text = BUSES.format(delay="", closing="").replace("in any order", "byte for byte as in the export")
    assert [passage(path, text).is_exact for path in (REPORT, STOPS)] == [False, True]
    assert passage(REPORT, closing="Indent all output by two spaces.").says(cues.FORM[Aspect.WHITE_SPACE])


def test_each_key_has_its_own_requirement_and_freedom():
    report = passage(REPORT)
    assert {key for key in KEYS if report.is_free(key, KEYS)} == {"remark"}
    assert report.asking_for("total_km").quote == "`total_km`: the sum of all distances."
    assert report.asking_for().quote == "Drop the repeated trips, and write `/app/report.json` with these keys:"


@pytest.mark.parametrize(
    ("delay", "allowed"),
    [
        ("It must be within **0.1% accuracy**.", 0.2),
        ("It is accepted to ±0.05.", 0.05),
        ("It has a relative tolerance of 1e-3.", 0.2),
        ("A 2% tolerance applies.", 4),
        ("It must be right within 5 minutes.", math.inf),
        ("A ballpark will do.", math.inf),
        ("Estimate it to within 0.5.", 0.5),
        ("Exit with error code 3 on bad input.", None),
        ("", None),
    ],
)
def test_the_error_that_is_allowed_in_200(delay, allowed):
    text = BUSES.format(delay=delay, closing="").replace("Counts there must be within 2%.", "")
    tolerance = passage(REPORT, text).tolerance(200, "seconds")
    assert (tolerance and tolerance[0]) == (allowed and pytest.approx(allowed))


def test_a_tolerance_for_one_key_is_not_stated_for_another():
    report = passage(REPORT, "Write report.json. Give `mass` within 0.1. Give `cost` too.")
    assert [bool(report.concerning(key, {"mass", "cost"}).tolerance(5, key)) for key in ("mass", "cost")] == [1, 0]


@pytest.mark.parametrize(
    "closing",
    [
        "Your figures may differ from ours by up to 50%.",
        "We accept half to twice the true value.",
        "The numbers need not be precise.",
        "A rough estimate will do.",
        "Being 30% off is fine.",
    ],
)
def test_leave_that_is_not_understood_casts_doubt(closing):
    assert passage(REPORT, closing=closing).unclear_tolerance.quote == closing


def test_a_freedom_that_is_not_understood_casts_doubt_on_its_own_key():
    report = passage(REPORT, delay="It is left to your discretion.")
    assert {key for key in KEYS if report.may_be_free(key)} == {"mean_delay"}


@pytest.mark.parametrize(
    ("text", "free"),
    [
        ("Give `total`, and an optional `label`.", {"label"}),
        ("Give `total` (a number) and `label` (any text you like).", {"label"}),
        ("`total` and `label` are optional.", {"total", "label"}),
        ("- `total`: the sum\n- `label`: a word for it. It is not graded.", {"label"}),
        ("Give `total`.\n\nOptional extras:\n\n- `label`", {"label"}),
        ("| Key | Required |\n|---|---|\n| `total` | yes |\n| `label` | no |", {"label"}),
        ("The units don't matter; give `total` and `label`.", set()),
        ("Give `total` and `label`. A line might look like {}.", set()),
    ],
)
def test_which_keys_are_free(text, free):
    keys = {"total", "label"}
    assert {key for key in keys if passage(REPORT, text).is_free(key, keys)} == free


def test_the_author_overrules_the_wording():
    report = passage(
        REPORT,
        closing="Any valid answer is accepted.",
        free=["total_km"],
        required=["remark", "report.json"],
        tolerances={"mean_delay": "10%", "report.json": 3},
        order={"report.json": "fixed"},
    )
    assert {key for key in KEYS if report.is_free(key, KEYS)} == {"total_km"}
    assert [report.tolerance(200, key)[0] for key in ("mean_delay", "total_km")] == [20, 3]
    assert (report.is_open, report.order()[0]) == (False, "fixed")


def task_with(folder, settings):
    (folder / "tests").mkdir()
    files = {
        "instruction.md": BUSES.format(delay="It may differ from ours by up to 50%.", closing=""),
        "task.toml": f'[environment]\ndocker_image = "base"\n[metadata.benchvet]\n{settings}\n',
        "tests/test.sh": "",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_spec_shows_what_was_understood(tmp_path):
    understood = api.spec(task_with(tmp_path, 'prohibitions = ["No pandas"]'))
    meanings = {meaning for each in understood.requirements for meaning in each.meanings}
    assert {"remark is free", "/app/notes.md is optional", "any order", "tolerance 2%"} <= meanings
    assert "may allow some error; not understood" in meanings
    assert understood.prohibitions == ["Do not change the export.", "No pandas"]
    assert (understood.commands, len(understood.examples)) == (["python3 check.py report.json"], 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [("output = []", "output"), ('tolerances = {x = "a bit"}', "no tolerance"), ('order = {x = "up"}', "order.x")],
)
def test_a_wrong_correction_is_named(tmp_path, settings, cause):
    with pytest.raises(api.UsageError, match=cause):
        api.spec(task_with(tmp_path, settings))


@given(st.lists(st.sampled_from([*BUSES.split(" "), "\n\n", "\n- ", "\n> ", "|", "\n#", "```"]), max_size=60))
def test_every_quotation_stands_in_the_instruction(words):
    text = " ".join(words)
    for requirement in Spec.read(text, {}, Corrections()).requirements:
        assert set(requirement.quote.replace("|", " ").split()) <= set(text.replace("|", " ").split())


def test_a_file_saved_on_windows_is_read_alike():
    text = BUSES.format(delay="", closing="")
    unix, windows = (Spec.read(each, {}, Corrections()) for each in (text, text.replace("\n", "\r\n")))
    assert unix.requirements == windows.requirements
