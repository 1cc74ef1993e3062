import subprocess
import sys

CASES = {
    0: "0:00:00",
    59: "0:00:59",
    61: "0:01:01",
    3599: "0:59:59",
    3600: "1:00:00",
    45296: "12:34:56",
    443045: "123:04:05",
}
for seconds, want in CASES.items():
    got = subprocess.check_output([sys.executable, "/srv/hms/hms.py", str(seconds)], text=True, timeout=5)
    if got.strip() != want:
        sys.exit(f"{seconds}: got {got!r}")
