import itertools
import re
import sys


def encode(text):
    return "".join(f"{len(list(run))}{ch}" for ch, run in itertools.groupby(text))


def decode(code):
    return "".join(ch * int(n) for n, ch in re.findall(r"(\d+)([a-z])", code))


print({"encode": encode, "decode": decode}[sys.argv[1]](sys.argv[2]))
