"""Stream a multipart body to disk."""

import asyncio
from pathlib import Path
from typing import BinaryIO

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from posewire.evaluation.parts import InputFile
from posewire.evaluation.sources import SafeFolder

MAX_BYTES = 8 * 2**30
MAX_PARTS = 4000  # the official files of S9 and S11, videos included, are about 1,000 parts
_MAX_FIELD_BYTES = 1024
_MAX_HEADER_BYTES = 4096
_KEPT_FIELD_NAME_CHARACTERS = 80
_KEPT_PATH_CHARACTERS = 400  # counted from the end, which names the subject and the take
_SILENCE_TIMEOUT_S = 60
_HOW_TO_SEND = "send multipart/form-data with each file in a part named `file`, as `curl -F file=@PATH` does"


class MultipartUpload:
    """The files and text fields of one request."""

    def __init__(self, folder: Path) -> None:
        self.files: list[InputFile] = []
        self._fields: dict[str, bytes] = {}
        self._safe_folder = SafeFolder(folder)
        self._part_count = 0
        self._is_complete = False

        # Of the part that is being read. The parser hands each over in pieces.
        self._header_name = b""
        self._header_value = b""
        self._disposition = b""
        self._part_name = ""
        self._file: BinaryIO | None = None

    async def receive(self, request: Request) -> None:
        kind, parameters = parse_options_header(request.headers.get("content-type"))
        if kind.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
            raise HTTPException(415, f"no files came; {_HOW_TO_SEND}")
        _check_size(int(request.headers.get("content-length", 0)))
        chunks = request.stream()
        size = 0
        try:
            parser = self._parser(parameters[b"boundary"])
            while chunk := await asyncio.wait_for(anext(chunks), _SILENCE_TIMEOUT_S):
                size += len(chunk)
                _check_size(size)
                await asyncio.to_thread(parser.write, chunk)
        except ClientDisconnect:
            self._is_complete = False
        except TimeoutError:
            raise HTTPException(408, f"the upload is cut off: nothing came for {_SILENCE_TIMEOUT_S} s") from None
        except FormParserError as error:
            raise HTTPException(400, f"the body is not valid multipart ({error}); {_HOW_TO_SEND}") from None
        finally:
            self._end_part()
        if not self._is_complete:
            raise HTTPException(400, "the upload is cut off before its closing boundary; send it again")
        if not self.files:
            raise HTTPException(422, f"no files came; {_HOW_TO_SEND}")

    def text_fields(self) -> dict[str, str]:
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
        self._header_name += name
        self._header_value += value
        if len(self._header_name + self._header_value) > _MAX_HEADER_BYTES:
            raise HTTPException(413, f"a part's header may be at most {_MAX_HEADER_BYTES} bytes")

    def _end_header(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = b""
        self._header_value = b""

    def _begin_part(self) -> None:
        self._part_count += 1
        if self._part_count > MAX_PARTS:
            raise HTTPException(413, f"a request may have at most {MAX_PARTS:,} parts; put the files in a zip")
        _, parameters = parse_options_header(self._disposition)
        self._disposition = b""
        self._part_name = parameters.get(b"name", b"").decode(errors="replace")[:_KEPT_FIELD_NAME_CHARACTERS]
        if self._part_name != "file" and b"filename" not in parameters:
            self._fields[self._part_name] = b""
        elif self._part_name != "file" or not parameters.get(b"filename"):
            cause = f"the part {self._part_name!r} is not a named file in a part named `file`"
            raise HTTPException(422, f"{cause}; {_HOW_TO_SEND}")
        else:
            name = parameters[b"filename"].decode(errors="replace").replace("\\", "/")[-_KEPT_PATH_CHARACTERS:]
            path = self._safe_folder.place(name)
            self._file = path.open("wb")
            self.files.append(InputFile(path, name))

    def _add_to_part(self, data: bytes) -> None:
        if self._file:
            self._file.write(data)
        elif len(value := self._fields[self._part_name] + data) <= _MAX_FIELD_BYTES:
            self._fields[self._part_name] = value
        else:
            raise HTTPException(413, f"the field {self._part_name!r} may be at most {_MAX_FIELD_BYTES} bytes")

    def _end_part(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _end(self) -> None:
        self._is_complete = True


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise HTTPException(
            413, f"an upload may be at most {MAX_BYTES / 2**30:g} GiB; use `posewire evaluate` for larger sets"
        )
