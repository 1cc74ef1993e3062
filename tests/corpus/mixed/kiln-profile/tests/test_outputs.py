from pathlib import Path

import pytest
import yaml


@pytest.mark.parametrize(("key", "value"), [("mean_c", 978.6), ("range_c", 128.8)])
def test_profile(key, value):
    assert float(yaml.safe_load(Path("/workspace/profile.yaml").read_text())[key]) == pytest.approx(value, 0.1)
