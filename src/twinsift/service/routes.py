"""The HTTP routes. Those that touch the index run on threads, so the event loop never waits."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client.exposition import choose_encoder
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from twinsift.errors import Error, InputError
from twinsift.io.cells import to_json
from twinsift.io.table import quoted
from twinsift.live import CursorError, Index, StoreError
from twinsift.live.tables import weights
from twinsift.service import schemas
from twinsift.service.bodies import ItemError, array_in, checked, json_array
from twinsift.service.buffer import Buffer, Full
from twinsift.service.chores import Chores, log
from twinsift.service.guard import Guard
from twinsift.service.metrics import Metrics
from twinsift.service.options import Options
from twinsift.service.page import Page
from twinsift.service.schemas import faults

Count = Annotated[int, Query(ge=1, le=10**9)]
_JSON, _ATOM = "application/json", "application/atom+xml"
_STATUSES = {Error: 422, CursorError: 410, Full: 429, StoreError: 503, ClientDisconnect: 400}
_BYTES_A_PLACE = 10_000  # Large items take several places, so that the buffer bounds memory too.


def application(
    index: Index,
    buffer: Buffer,
    chores: Chores,
    metrics: Metrics,
    options: Options,
    token: bytes | None,
) -> FastAPI:
    app = FastAPI(
        title="twinsift",
        summary="Find duplicate content as it arrives.",
        version=version("twinsift"),
        redoc_url=None,
        max_body_size=options.max_body * 10**6,
        # This only puts the token on the OpenAPI page. The guard checks it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
    )
    app.add_middleware(Guard, options.host, token)
    app.add_middleware(metrics.middleware)
    for kind, status in _STATUSES.items():
        app.add_exception_handler(kind, _answering(status))
    app.exception_handler(RequestValidationError)(_wrong_parameter)
    app.add_exception_handler(405, _wrong_method)
    _items(app, index, buffer)
    _stories(app, index)
    _running(app, index, chores, metrics)
    return app


def _items(app: FastAPI, index: Index, buffer: Buffer) -> None:
    rows: dict[str, Any] = {"response_model": list[schemas.Row], "openapi_extra": schemas.ITEMS}
    found: dict[str, Any] = {"responses": faults(404)}

    @app.post("/items", responses=faults(413, 415, 429), **rows)
    async def add(request: Request) -> Response:
        """Store items, all or none. The answer comes once they are on disk."""
        body = await _body(request)
        if not (items := await run_in_threadpool(array_in, body)):
            return _json([])
        with buffer.room(max(len(items), len(body) // _BYTES_A_PLACE)):
            batch = await run_in_threadpool(checked, index, items)
            return _json(await asyncio.wrap_future(buffer.put(batch)))

    @app.post("/query", responses=faults(413, 415), **rows)
    def query(body: Annotated[bytes, Depends(_body)]) -> Response:
        """What adding these items would answer. Nothing is stored."""
        items = array_in(body)
        return _json(index.query(checked(index, items)) if items else [])

    @app.get("/items/{id:path}/related", response_model=list[schemas.Member], **found)
    def related(id: str, request: Request) -> Response:
        """The articles of an item's story. With `--stories`, expired ones too."""
        if not request.scope["raw_path"].endswith(b"/related"):
            return item(f"{id}/related")  # That slash was escaped, and so is a part of the id.
        return _json(_some(index.related(id), "item", id))

    @app.get("/items/{id:path}", response_model=schemas.Found, **found)
    def item(id: str) -> Response:
        """An item's row as it stands now, and the item."""
        # The buffer is asked first, for an item only moves from there to the index.
        waiting, table = buffer.holding(id), index.table([id])
        if waiting and table.is_empty():
            batch = waiting[-1].batch.rows
            is_int = batch["is_int"].filter(batch["id"] == id)[-1]
            row = dict.fromkeys(table.columns) | {"id": int(id) if is_int else id, "keep": True}
            row |= {"group_size": 1, "weight": float(weights(0, True, index.settings))}
        else:
            [row] = json.loads(json_array(_some(table, "item", id)))
        stored = next(iter(json.loads(json_array(index.items([id])))), None)
        return _json(row | {"pending": bool(waiting), "item": stored})

    @app.delete("/items/{id:path}", status_code=204, **found)
    def remove(id: str) -> None:
        """Take an item out, and regroup its duplicates."""
        buffer.settle(id)
        if not index.remove([id]):
            raise _missing("item", id)

    @app.get("/groups/{id}", response_model=list[schemas.Row], **found)
    def group(id: int) -> Response:
        """The rows of a group, or of the one that it was merged into."""
        return _json(_some(index.group(id), "group", id))

    @app.post("/marks", status_code=204, responses=faults(413, 415), openapi_extra=schemas.PAIRS)
    def mark(body: Annotated[bytes, Depends(_body)]) -> None:
        """Remember pairs of ids as "not duplicates", and part those that share a group."""
        pairs = array_in(body)
        for at, pair in enumerate(pairs):
            is_pair = type(pair) is list and len(pair) == 2 and {*map(type, pair)} <= {str, int}
            if not is_pair or not all(str(each).strip() for each in pair):
                raise InputError(f'Pair {at} (counting from 0) must be two ids, as in ["a", "b"].')
        if pairs:
            index.mark(pairs)

    @app.get("/events", response_model=list[schemas.Event], responses=faults(410))
    def events(
        after: Annotated[int | None, Query(ge=0)] = None,
        limit: Annotated[int, Query(ge=1, le=100_000)] = 10_000,
    ) -> Response:
        """What changed after this cursor, or from the oldest event that is kept."""
        return _json(index.events(after, limit))


def _stories(app: FastAPI, index: Index) -> None:
    either = faults()
    either[200] = {"content": {_ATOM: {}}}

    @app.get("/stories", response_model=list[schemas.Story], responses=faults())
    def stories(limit: Count = 1000) -> Response:
        """The live stories. Without `--stories`, each group counts as one."""
        return _json(index.stories(limit=limit))

    @app.get("/stories/{id}", response_model=list[schemas.Member], responses=faults(404))
    def story(id: int) -> Response:
        """The articles of a story, or of the one that it was merged into."""
        return _json(_some(index.story(id), "story", id))

    @app.get("/feed", response_model=list[schemas.Entry], responses=either)
    def feed(
        request: Request,
        per_story: Count = 5,
        limit: Count = 1000,
        format: Literal["json", "atom"] | None = None,
    ) -> Response:
        """A few articles of each story. It is Atom if `format` or the Accept header says so."""
        accept = request.headers.get("accept", "")
        if format == "atom" or (not format and _quality(accept, _ATOM) > _quality(accept, _JSON)):
            return _tagged(request, index.atom(per_story=per_story, limit=limit), _ATOM)
        return _tagged(request, json_array(index.feed(per_story=per_story, limit=limit)), _JSON)


def _running(app: FastAPI, index: Index, chores: Chores, metrics: Metrics) -> None:
    page = Page(index)

    @app.get("/", response_class=HTMLResponse)
    def report(request: Request) -> Response:
        """The report of the live items."""
        return _tagged(request, page.current(), "text/html")

    @app.get("/health")
    async def health() -> schemas.Health:
        """It needs no token, and does not wait for the index."""
        failing = [kind for kind, count in chores.failing().items() if count]
        return schemas.Health(status="degraded" if failing else "ok", failing=failing)

    @app.get("/metrics", response_class=PlainTextResponse)
    def prometheus(request: Request) -> Response:
        """Counters and gauges for Prometheus."""
        encode, kind = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(metrics.registry), media_type=kind)


async def _body(request: Request) -> bytes:
    """A browser sends other types to any origin without asking first."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
        raise HTTPException(415, "Send JSON, with Content-Type: application/json.")
    return await request.body()


def _json(value: Any, status: int = 200) -> Response:
    content = json_array(value) if isinstance(value, pl.DataFrame) else to_json(value)
    return Response(content, status, media_type=_JSON)


def _missing(thing: str, name: str | int) -> HTTPException:
    return HTTPException(404, f"There is no {thing} {quoted([name])}, or it has expired.")


def _some(frame: pl.DataFrame, thing: str, name: str | int) -> pl.DataFrame:
    if frame.is_empty():
        raise _missing(thing, name)
    return frame


def _answering(status: int) -> Callable[[Request, Exception], Response]:
    def answer(_: Request, fault: Exception) -> Response:
        place = {"item": fault.at} if isinstance(fault, ItemError) else {}
        response = _json({"detail": str(fault)} | place, status)
        if status in (429, 503):
            response.headers["Retry-After"] = "1"
        if status == 503:
            log.warning("%s", fault)
        return response

    return answer


def _wrong_parameter(_: Request, fault: RequestValidationError) -> Response:
    """In the shape of every other fault, where FastAPI's own `detail` is a list."""
    said = (f"{quoted([each['loc'][-1]])} is wrong: {each['msg']}." for each in fault.errors())
    return _json({"detail": " ".join(said)}, 422)


def _wrong_method(request: Request, _: Exception) -> Response:
    """Starlette would name the methods of only the first route with this path."""
    routes = (each for each in request.app.routes if each.matches(request.scope)[0] != Match.NONE)
    methods = {method for each in routes for method in each.methods}
    allowed = ", ".join(sorted(methods | ({"HEAD"} if "GET" in methods else set())))
    response = _json({"detail": f"This path takes no {request.method}. Use {allowed}."}, 405)
    response.headers["Allow"] = allowed
    return response


def _tagged(request: Request, content: bytes, kind: str) -> Response:
    """Or 304, if the caller has this content."""
    tag = f'"{hashlib.sha256(content).hexdigest()[:32]}"'
    headers = {"ETag": tag, "Cache-Control": "private, no-cache", "Vary": "Accept"}
    if tag in (held := request.headers.get("if-none-match", "")) or held == "*":
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=kind)


def _quality(accept: str, kind: str) -> float:
    """How much an Accept header wants a type that it names."""
    named = re.search(rf"{re.escape(kind)}(?:[^,]*;\s*q=(\d(?:\.\d*)?))?", accept.lower())
    return float(named[1] or 1) if named else 0
