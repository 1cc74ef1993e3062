import re


def slugify(text):
    # Make a URL slug.
    return re.sub(r"[^a-z0-9]", "-", text.lower())
