"""The shapes on the OpenAPI page. They describe and do not check: that would slow large batches."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

Id = str | int


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class Item(_Open):
    """It needs a text, title, html, url or image. Other fields are stored with it.

    These are the usual names, which `--id`, `--text` and the like change.
    """

    id: Id | None = Field(None, examples=["a1"])
    """Give one to all of a request's items, or the index numbers them. Again, it updates."""
    title: str | None = Field(None, examples=["Quake hits Port Alma"])
    text: str | None = Field(None, examples=["A strong earthquake struck the town on Monday."])
    html: str | None = Field(None, examples=[None])
    """A web page, of which the main content is compared."""
    url: str | None = Field(None, examples=["https://example.com/quake"])
    image: str | None = Field(None, examples=[None])
    """A data URI, or the public URL of a picture."""
    published: datetime | None = None
    source: Any = Field(None, examples=["Example News"])
    """Its publisher. Any value is read as its text."""


class Row(_Open):
    """How an item stands."""

    id: Id
    group: int | None
    """A stable id. Null for an item without duplicates."""
    group_size: int
    keep: bool
    duplicate_of: Id | None
    """The item that is kept for this one."""
    similarity: float | None
    """The score against the kept item."""
    match: str | None
    """The first rule that matches."""
    note: str | None
    """Why no rule could read it."""
    weight: float
    """Its exposure: more when it is fresh, and less when it is a duplicate."""
    story: int | None = None
    """A stable id, if the index has stories."""
    story_size: int | None = None


class Found(Row):
    """An item's row, and the item."""

    pending: bool
    """Whether a write of it waits in the buffer. A new item counts as kept until then."""
    item: Item | None
    """Null until it is written."""


class Story(_Open):
    """The reports of one event."""

    rank: int
    story: int
    headline: str | None
    story_size: int
    reports: int
    """Its items that are no duplicates."""
    first: datetime | None
    last: datetime | None
    sources: list[str]
    terms: list[str]
    entities: list[str]


class _Article(_Open):
    id: Id
    story: int
    title: str | None
    url: str | None
    source: str | None
    published: datetime | None


class Member(_Article):
    """An item of a story."""

    live: bool
    """False once it has expired."""


class Entry(_Article):
    """An item that the feed shows."""

    rank: int
    """Of its story."""
    headline: str | None
    story_size: int
    position: int
    """Its place among those that are shown of its story, from 1."""
    text: str | None
    more: int
    """How many of the story's items are not shown."""


class Event(_Open):
    """A change to the index."""

    cursor: int
    """Pass the last one as `after`."""
    type: str = Field(examples=["kept", "absorbed", "promoted", "expired", "removed", "merged"])
    id: Id | None = None
    group: int | None = None
    duplicate_of: Id | None = None
    into: int | None = None
    """What a group or a story was merged into."""


class Health(_Open):
    status: str = Field(examples=["ok", "degraded"])
    failing: list[str]
    """The kinds of background job whose last try failed."""


class Fault(_Open):
    detail: str
    """What is wrong, and the mend."""
    item: int | None = None
    """The place in the request of the item at fault, from 0."""


_FAULTS = {
    404: "There is no such thing, or no longer.",
    410: "The events after this cursor are no longer kept.",
    413: "The body is larger than `--max-body`.",
    415: "The content type is not `application/json`.",
    422: "The request or one of its items is wrong. Nothing was stored.",
    429: "The buffer is full. Nothing was stored; try again after `Retry-After` seconds.",
    503: "The index's file is busy, or its disk is full. Nothing was stored.",
}


def faults(*statuses: int) -> dict[int | str, dict[str, Any]]:
    plain: dict[int, Any] = {413: {"content": {"text/plain": {}}}}  # Starlette's own answer.
    return {
        each: {"model": Fault, "description": _FAULTS[each], **plain.get(each, {})}
        for each in (*statuses, 422, 503)
    }


def _body(entry: dict[str, Any]) -> dict[str, Any]:
    content = {"application/json": {"schema": {"type": "array", "items": entry}}}
    return {"requestBody": {"required": True, "content": content}}


ITEMS = _body({"anyOf": [{"$ref": "#/components/schemas/Item"}, {"type": "string"}]})
PAIRS = _body(TypeAdapter(tuple[Id, Id]).json_schema())
