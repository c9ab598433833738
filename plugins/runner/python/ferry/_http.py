# SPDX-License-Identifier: MIT
"""Requests, with Python's values."""

from collections.abc import Mapping
from typing import Any

from ferry._errors import Error
from ferry._gi import Ferry, GLib
from ferry._loop import refuse_blocking, wait

Fields = Mapping[str, object]


class Response:
    """A whole response. `raw` is the Ferry.HttpResponse."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self.status: int = raw.get_status()
        self.url: str = raw.get_url()

    @property
    def headers(self) -> dict[str, str]:
        """By their names in lower case. The values of a repeated one are joined with commas."""
        return {name: ", ".join(self.raw.dup_header_values(name))
                for name in self.raw.dup_header_names()}

    @property
    def body(self) -> bytes:
        return self.raw.get_body().get_data() or b""

    @property
    def text(self) -> str:
        return str(self.raw.dup_text())

    def json(self) -> Any:
        import json

        return json.loads(self.text)


class StatusError(Error):  # type: ignore
    """A status of 400 or more."""

    def __init__(self, error: Any, response: Response) -> None:
        super().__init__(error.message, error.domain, error.code)
        self.response = response


def new_request(method: str, url: str, *, query: Fields | None = None,
                headers: Fields | None = None, form: Fields | None = None,
                body: bytes | str | None = None, json: object = None, **properties: object) -> Any:
    request = Ferry.HttpRequest.new(method, url)
    request.set_properties(**properties)

    for name, value in (query or {}).items():
        request.add_query(name, str(value))
    for name, value in (form or {}).items():
        request.add_form_field(name, str(value))
    for name, value in (headers or {}).items():
        request.set_header(name, str(value))

    if json is not None:
        from json import dumps

        request.set_body("application/json", GLib.Bytes.new(dumps(json, allow_nan=False).encode()))
    elif isinstance(body, str):
        request.set_body("text/plain; charset=utf-8", GLib.Bytes.new(body.encode()))
    elif body is not None:
        request.set_body("application/octet-stream", GLib.Bytes.new(bytes(memoryview(body))))

    return request


def conclude(raw: Any, check_status: bool) -> Response:
    """PyGObject would drop the response of an error, so the status is checked afterwards."""
    try:
        if check_status:
            raw.check_status()
    except Error as error:
        raise StatusError(error, Response(raw)) from None

    return Response(raw)


class Http:
    """Sends through a Ferry.HttpClient.

    The options are `query`, `headers` and `form`, which are dictionaries; `body` or `json`; and
    the properties of Ferry.HttpRequest, such as `total_timeout` and `retries`.
    """

    def __init__(self, client: Any, cancellable: Any = None) -> None:
        self.client = client
        self._cancellable = cancellable

    def request(self, method: str, url: str, *, check_status: bool = True,
                **options: Any) -> Response:
        refuse_blocking("request")
        request = new_request(method, url, check_status=False, **options)
        return conclude(self.client.send(request, self._cancellable), check_status)

    async def request_async(self, method: str, url: str, *, check_status: bool = True,
                            **options: Any) -> Response:
        request = new_request(method, url, check_status=False, **options)
        return conclude(await wait(self.client, "send", request), check_status)

    def get(self, url: str, **options: Any) -> Response:
        refuse_blocking("get")
        return self.request("GET", url, **options)

    async def get_async(self, url: str, **options: Any) -> Response:
        return await self.request_async("GET", url, **options)

    def post(self, url: str, **options: Any) -> Response:
        refuse_blocking("post")
        return self.request("POST", url, **options)

    async def post_async(self, url: str, **options: Any) -> Response:
        return await self.request_async("POST", url, **options)
