import csv
import io
import json
import sqlite3
import zipfile

import docx
import numpy as np
import openpyxl
import pytest
import tomli_w
import xmltodict
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from benchvet.variants import wrong
from benchvet.variants.model import Harm
from benchvet.variants.perturb import perturbations
from benchvet.variants.registry import parse

ROWS = st.lists(
    st.builds(
        lambda name, size: {"name": f"n{name}x", "size": size / 4 + 0.125},
        st.text('abcé," ', max_size=5),
        st.integers(1, 999),
    ),
    min_size=2,
    max_size=4,
    unique_by=(lambda row: row["name"], lambda row: row["size"]),
)


def saved(save):
    output = io.BytesIO()
    save(output)
    return output.getvalue()


def as_csv(rows, delimiter):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows([list(rows[0]), *(row.values() for row in rows)])
    return output.getvalue().encode()


def as_xlsx(rows):
    workbook = openpyxl.Workbook()
    for row in [rows[0].keys(), *(row.values() for row in rows)]:
        workbook.active.append(list(row))
    return saved(workbook.save)


def as_docx(rows):
    document = docx.Document()
    for row in rows:
        document.add_paragraph(row["name"])
    return saved(document.save)


def as_sqlite(rows):
    database = sqlite3.connect(":memory:")
    database.execute('CREATE TABLE "odd "" name" (name, size)')
    database.executemany('INSERT INTO "odd "" name" VALUES (:name, :size)', rows)
    database.commit()
    return database.serialize()


WRITERS = {
    "a.json": lambda rows: json.dumps({"rows": rows}, indent=2).encode(),
    "a.jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode(),
    "a.csv": lambda rows: as_csv(rows, ","),
    "a.tsv": lambda rows: as_csv(rows, "\t"),
    "a.yaml": lambda rows: yaml.safe_dump(rows).encode(),
    "a.toml": lambda rows: tomli_w.dumps({"rows": rows}).encode(),
    "a.xml": lambda rows: xmltodict.unparse({"all": {"row": rows}}).encode(),
    "a.txt": lambda rows: "".join(f"size: {row['size']}\n" for row in rows).encode(),
    "a.xlsx": as_xlsx,
    "a.docx": as_docx,
    "a.db": as_sqlite,
    "a.npy": lambda rows: saved(lambda file: np.save(file, [row["size"] for row in rows])),
    "a.npz": lambda rows: saved(lambda file: np.savez(file, sizes=[row["size"] for row in rows])),
}


def meaning(name, data):
    tree = parse(name, data).document.tree
    return [row | {"size": float(row["size"])} for row in tree] if name.endswith("sv") else tree


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(rows=ROWS)
def test_equivalents_mean_the_same_and_wrong_variants_do_not(name, rows):
    data = WRITERS[name](rows)
    parsed = parse(name, data)
    assert parsed.equivalents()
    for equivalent in parsed.equivalents():
        assert meaning(name, equivalent.content) == meaning(name, data), equivalent.description
    variants = [*wrong.wrong_values(parsed.document, None), *wrong.wrong_rows(parsed.document, None)]
    gross = [each for each in variants if each.harm in (Harm.ABSURD, Harm.SHIFTED, Harm.ROW_DROPPED, Harm.ROW_ADDED)]
    assert {Harm.ABSURD, Harm.ROW_DROPPED} <= {each.harm for each in gross}
    for variant in gross:
        assert meaning(name, variant.render()) != meaning(name, data), variant.description


@pytest.mark.parametrize("name", [*WRITERS, "a.py", "a.sh", "a.bin"])
@settings(max_examples=25)
@given(data=st.binary(max_size=60))
def test_any_bytes_are_read_or_passed_over(name, data):
    parsed = parse(name, data)
    assert all(each.content != data for each in (parsed.equivalents() if parsed else ()))
    assert all(changed != data for _, changed in perturbations(data, parsed and parsed.document))


def test_what_would_expand_without_bound_is_passed_over():
    aliases = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x", bytes(40 << 20))
    files = {"a.yaml": aliases.encode(), "a.json": b"[" * 99 + b"]" * 99, "a.xlsx": bomb.getvalue()}
    files["a.xml"] = b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'
    assert [parse(name, data) for name, data in files.items()] == [None] * 4


def test_only_the_code_that_the_solution_wrote_is_broken():
    before = b"def kept(x):\n    return x + 1\n"
    python = parse("a.py", before + "def new(x):\n    '''Naïve.'''\n    return x > 2\n".encode())
    variants = list(python.wrong_code(before))
    assert {(each.harm, each.field) for each in variants} == {(Harm.STUB, ("new",)), (Harm.MUTANT, ("new",))}
    results = set()
    for variant in variants:
        names = {}
        exec(variant.render(), names)
        results.add((names["kept"](1), repr(names["new"](5))))
    assert {kept for kept, _ in results} == {2}
    assert {"None", "False", "5"} <= {new for _, new in results}
    shell = parse("tool", b"#!/bin/sh\ngreet() {\n  echo hi\n}\ngreet\n")
    assert [each.render() for each in shell.wrong_code(None)] == [
        b"#!/bin/sh\ngreet() { :; }\ngreet\n",
        b"#!/bin/sh\ngreet() {\n  echo hi\n}\n:\n",
    ]
