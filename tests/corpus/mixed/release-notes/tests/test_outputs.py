import re
from pathlib import Path


def test_bullets():
    bullets = re.findall(r"^ *[-*+][ \t]+(.*?)\s*$", Path("/project/NOTES.md").read_text(), re.M)
    assert sorted(bullets) == ["Show the right unread count", "Stop losing drafts on logout"]
