import random
import re
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchvet import api
from benchvet.dupes.similarity import Corpus


def prose(seed, length):
    return " ".join(random.Random(seed).choices([f"w{number}" for number in range(999)], k=length))


def jaccard(*texts):
    a, b = ({tuple(w[n : n + 5]) for n in range(len(w) - 4)} for w in (re.findall(r"\w+", t.lower()) for t in texts))
    return len(a & b) / len(a | b)


@settings(max_examples=60)
@given(st.lists(st.text("ab", min_size=5, max_size=20), min_size=2, max_size=3), st.floats(0.05, 1))
def test_no_pair_at_the_threshold_is_missed(letters, threshold):
    texts = [" ".join(text) for text in letters] + [prose(seed, 9) for seed in range(4)]
    expected = {(a, b): jaccard(texts[a], texts[b]) for a, b in combinations(range(len(texts)), 2)}
    found = {(a, b): share for a, b, share in Corpus.of(texts, [0] * len(texts)).pairs(threshold)}
    assert found == pytest.approx({pair: share for pair, share in expected.items() if share >= threshold - 1e-9})


def test_a_template_is_left_out_and_copies_are_found_across_benchmarks(bench):
    shared = {"environment/data.csv": prose(7, 20)}
    for number in range(5):
        bench.task(
            f"one/t{number}", instruction=f"{prose(99, 200)}. {prose(number, 20)}", files=shared if number < 2 else {}
        )
    bench.task("two/copy", instruction=f"<!-- canary 1 -->\n{prose(0, 20).upper()}!")
    found = bench.json("dupes", bench.tasks / "one", bench.tasks / "two")
    assert [(pair["a"], pair["b"], pair["similarity"]) for pair in found["pairs"]] == [("t0", "copy", 0.8)]
    assert (found["compared_pairs"], "template of 196" in found["notes"][0]) == (15, True)
    assert [file["tasks"] for file in found["identical_files"]] == [["t0", "t1"]]


def test_an_audit_reports_duplicates_and_keeps_its_verdicts(bench):
    for name, words in {"a": 30, "b": 30, "c": 28}.items():
        bench.task(name, instruction=prose(0, words))
    audit = api.audit(bench.tasks, api.AuditOptions(select=["duplicate"], jobs_dir=bench.folder / "jobs"))
    assert [(task.verdict, [found.evidence for found in task.findings]) for task in audit.tasks] == [
        ("clear", ["proven"]),
        ("clear", ["proven"]),
        ("clear", ["suspected"]),
    ]
