"""Stream a multipart body to disk."""

import asyncio
from pathlib import Path
from typing import BinaryIO

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from posewire.evaluation.parts import Source
from posewire.evaluation.sources import Shelf

MAX_BYTES, MAX_PARTS = 8 * 2**30, 4000  # the official files of S9 and S11, videos included, are about 1,000 parts
_MAX_FIELD_BYTES, _MAX_HEADER_BYTES = 1024, 4096
PATIENCE_S = 60
_HOW = "send multipart/form-data with each file in a part named `file`, as `curl -F file=@PATH` does"


class Form:
    """The files and text fields of one request."""

    def __init__(self, folder: Path) -> None:
        self.files: list[Source] = []
        self._fields: dict[str, bytes] = {}
        self._shelf, self._parts, self._is_whole = Shelf(folder), 0, False
        self._header, self._value, self._disposition, self._name = b"", b"", b"", ""
        self._file: BinaryIO | None = None

    async def receive(self, request: Request) -> None:
        kind, parameters = parse_options_header(request.headers.get("content-type"))
        if kind.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
            raise HTTPException(415, f"no files came; {_HOW}")
        _check_size(int(request.headers.get("content-length", 0)))
        chunks, size = request.stream(), 0
        try:
            parser = self._parser(parameters[b"boundary"])
            while chunk := await asyncio.wait_for(anext(chunks), PATIENCE_S):
                _check_size(size := size + len(chunk))
                await asyncio.to_thread(parser.write, chunk)
        except ClientDisconnect:
            self._is_whole = False
        except TimeoutError:
            raise HTTPException(408, f"the upload is cut off: nothing came for {PATIENCE_S} s") from None
        except FormParserError as error:
            raise HTTPException(400, f"the body is not valid multipart ({error}); {_HOW}") from None
        except OSError as error:
            raise HTTPException(413, f"the upload cannot be stored: {error.strerror}") from None
        finally:
            self._end_part()
        if not self._is_whole:
            raise HTTPException(400, "the upload is cut off before its closing boundary; send it again")
        if not self.files:
            raise HTTPException(422, f"no files came; {_HOW}")

    def texts(self) -> dict[str, str]:
        """The fields that are not files. A browser sends those that were left blank too."""
        return {name: value.decode(errors="replace") for name, value in self._fields.items() if value}

    def _parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._add_to_header(data[start:end], b""),
                "on_header_value": lambda data, start, end: self._add_to_header(b"", data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._add_to_part(data[start:end]),
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def _add_to_header(self, name: bytes, value: bytes) -> None:
        self._header, self._value = self._header + name, self._value + value
        if len(self._header + self._value) > _MAX_HEADER_BYTES:
            raise HTTPException(413, f"a part's header may be at most {_MAX_HEADER_BYTES} bytes")

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header = self._value = b""

    def _begin_part(self) -> None:
        self._parts += 1
        if self._parts > MAX_PARTS:
            raise HTTPException(413, f"a request may have at most {MAX_PARTS:,} parts; put the files in a zip")
        parameters, self._disposition = parse_options_header(self._disposition)[1], b""
        self._name = parameters.get(b"name", b"").decode(errors="replace")[:80]
        if self._name != "file" and b"filename" not in parameters:
            self._fields[self._name] = b""
        elif self._name != "file" or not parameters.get(b"filename"):
            raise HTTPException(422, f"the part {self._name!r} is not a named file in a part named `file`; {_HOW}")
        else:
            name = parameters[b"filename"].decode(errors="replace").replace("\\", "/")[-400:]
            path = self._shelf.place(name)
            self._file = path.open("wb")
            self.files.append(Source(path, name))

    def _add_to_part(self, data: bytes) -> None:
        if self._file:
            self._file.write(data)
        elif len(value := self._fields[self._name] + data) <= _MAX_FIELD_BYTES:
            self._fields[self._name] = value
        else:
            raise HTTPException(413, f"the field {self._name!r} may be at most {_MAX_FIELD_BYTES} bytes")

    def _end_part(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _end(self) -> None:
        self._is_whole = True


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise HTTPException(
            413, f"an upload may be at most {MAX_BYTES / 2**30:g} GiB; use `posewire evaluate` for larger sets"
        )
