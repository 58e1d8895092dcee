"""Which files may hold keypoints, and reading them within a limit."""

from pathlib import Path

from posewire_protocol.errors import InputError

MAX_BYTES = 2**30
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".json", *JSON_LINES, ".csv", ".tsv", ".txt", ".npy", ".npz")


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"a keypoint file may be at most {MAX_BYTES // 2**20} MiB; split it")


def read_bytes(path: Path) -> bytes:
    check_size(path)
    return path.read_bytes()


def read_text(path: Path) -> str:
    check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"not UTF-8 text (byte {error.start}); save it as UTF-8") from None
