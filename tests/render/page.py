"""A comment as GitHub's Markdown parser sees it."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.layout = []  # every tag but code and links
        self.links = []
        self.code = []
        self.prose = ""  # the text in which GitHub looks for mentions, references and math
        self._open = []
        options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options))

    def handle_starttag(self, tag, attrs):
        (self._open if tag in ("a", "code") else self.layout).append(tag)
        if tag == "a":
            self.links.append(dict(attrs)["href"])

    def handle_endtag(self, tag):
        if tag in ("a", "code"):
            self._open.pop()
        else:
            self.layout.append(f"/{tag}")

    def handle_data(self, data):
        if "code" in self._open:
            self.code.append(data)
        elif not self._open:
            self.prose += data
