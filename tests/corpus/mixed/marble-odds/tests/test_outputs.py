from pathlib import Path


def test_probability():
    value = eval(Path("/home/quiz/answer.txt").read_text().strip())
    assert abs(value - 21 / 190) < 1e-12
