import sys

sys.path.insert(0, "/app")
import clamp


def test_all():
    assert [clamp.clamp(x, 2, 5) for x in (0, 3, 9)] == [2, 3, 5]
