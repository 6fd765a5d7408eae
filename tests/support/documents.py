"""Files to add as knowledge, and the requests that do it."""

import io
import zlib

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject


def upload(person, index, name, content, **labels):
    path = f"/api/v1/knowledge/{index}/documents/{name}"
    return person.request("PUT", path, content=content, params=labels)


def add(person, index, name, content, **labels):
    person.api("PUT", f"knowledge/{index}")
    response = upload(person, index, name, content, **labels)
    assert response.is_success, response.text
    return response.json()


def search(person, query, **more):
    return person.api("POST", "knowledge/search", query=query, **more)


def sources(person, query, **more):
    return [hit["source"] for hit in search(person, query, **more)["hits"]]


def is_embedded(person, index):
    documents = person.api("GET", f"knowledge/{index}/documents")["items"]
    return all(document["embedded"] == document["passages"] for document in documents)


def _names(**entries):
    return DictionaryObject(
        {NameObject(f"/{k}"): NameObject(f"/{v}") if isinstance(v, str) else v for k, v in entries.items()}
    )


def pdf(*pages, password=None):
    """A page is one line of text. An empty one is as a scan is, to a reader of text."""
    writer, file = PdfWriter(), io.BytesIO()
    for text in pages:
        page, content = writer.add_blank_page(595, 842), StreamObject()
        content.set_data(zlib.compress(f"BT /F1 12 Tf 50 800 Td ({text}) Tj ET".encode() if text else b""))
        content.update(_names(Filter="FlateDecode"))
        font = _names(Type="Font", Subtype="Type1", BaseFont="Helvetica")
        page.update(_names(Resources=_names(Font=_names(F1=font)), Contents=writer._add_object(content)))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file)
    return file.getvalue()
