"""Asking for a report, and reading a page as a browser would."""

from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

from tests.support import encode, run


def report(path, format, **fields):
    outcome = run(path, encode(fields), format=format)
    assert outcome.refusal is None, outcome.refusal
    return outcome.payload.decode()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.images, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            self.images.append(dict(attrs))

    def handle_data(self, data):
        self.text += data

    @property
    def plots(self):
        """The texts that are drawn in each plot, by its title."""
        return {image["alt"].partition(". ")[0]: _texts(image["src"]) for image in self.images}


def _texts(uri):
    svg = ElementTree.fromstring(b64decode(uri.removeprefix("data:image/svg+xml;base64,"), validate=True))
    return [element.text for element in svg.findall(".//{*}text")]
