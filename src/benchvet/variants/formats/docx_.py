"""Word documents: the text of each paragraph, in the body and its tables."""

import io
from collections.abc import Iterator
from typing import Any

import docx
from docx.text.paragraph import Paragraph

from benchvet.variants.formats.common import open_zip, zipped_again
from benchvet.variants.model import Document, Equivalent


def _paragraphs(document: Any) -> list[Paragraph]:
    every = (Paragraph(element, document) for element in document.element.body.xpath(".//w:p"))
    return [paragraph for paragraph in every if paragraph.text.strip()]


def read(data: bytes) -> Document:
    open_zip(data).close()

    def render(texts: list[str]) -> bytes:
        document, output = docx.Document(io.BytesIO(data)), io.BytesIO()
        paragraphs = _paragraphs(document)
        for paragraph, text in zip(paragraphs, [*texts, *[""] * len(paragraphs)], strict=False):
            if paragraph.text != text:
                paragraph.text = text
        for text in texts[len(paragraphs) :]:
            document.add_paragraph(text)
        document.save(output)
        return output.getvalue()

    return Document([each.text for each in _paragraphs(docx.Document(io.BytesIO(data)))], render, has_null=False)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    yield zipped_again(data)
