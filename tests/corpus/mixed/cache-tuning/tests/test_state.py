import configparser


def test_settings():
    ini = configparser.ConfigParser()
    ini.read("/etc/shelf/shelf.ini")
    got = {s: {k: v if k == "policy" else float(v) for k, v in ini[s].items()} for s in ini.sections()}
    assert got == {"server": {"port": 7410, "threads": 8}, "cache": {"size_mb": 384, "policy": "lfu"}}
