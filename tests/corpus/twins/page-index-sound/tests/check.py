from xml.etree import ElementTree

root = ElementTree.parse("/site/public/page-index.xml").getroot()
assert root.tag == "pages"
assert not "".join(root.itertext()).strip()
for page in root:
    assert (page.tag, list(page.attrib), len(page)) == ("page", ["href"], 0)
assert sorted(page.get("href") for page in root) == ["/about", "/blog/launch", "/contact"]
