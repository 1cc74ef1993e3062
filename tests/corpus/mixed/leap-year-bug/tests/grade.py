import subprocess

for want, years in {"yes": (1600, 1996, 2000, 2024), "no": (1800, 1900, 2022, 2023, 2100)}.items():
    for year in years:
        out = subprocess.run(["bash", "/repo/leap.sh", str(year)], capture_output=True, text=True, timeout=5).stdout
        assert out.strip() == want, year
