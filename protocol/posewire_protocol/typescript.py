"""The messages as TypeScript types: `python -m posewire_protocol.typescript > clients/web/src/messages.ts`."""

import json
from types import ModuleType
from typing import Any, get_args

from pydantic import BaseModel

from posewire_protocol import devices, messages
from posewire_protocol.api import access, avatar, outputs, rooms

_CONSTANTS = {
    "VERSION": messages.VERSION,
    "DEFAULT_ROOM": messages.DEFAULT_ROOM,
    "DEMO_ROOM": messages.DEMO_ROOM,
    "ROOM_NAME": messages.ROOM_NAME,
    "ROOM_NAME_RULE": messages.ROOM_NAME_RULE,
    "MAX_CAMERAS": messages.MAX_CAMERAS,
    "MIN_HEIGHT_M": messages.MIN_HEIGHT_M,
    "MAX_HEIGHT_M": messages.MAX_HEIGHT_M,
    "MOUNT_OFFSETS_M": devices.MOUNT_OFFSETS_M.tolist(),
    "MOUNT_AXES": devices.MOUNT_AXES.tolist(),
}
_SCALARS = {"integer": "number", "number": "number", "boolean": "boolean", "string": "string", "null": "null"}


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        # In most fields null only stands for "left out", which TypeScript says with a question mark.
        options = [option for option in schema["anyOf"] if option.get("type") != "null"]
        return " | ".join(map(_type, schema["anyOf"] if schema.get("x-null-is-a-value") else options))
    if "const" in schema or "enum" in schema:
        return " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(_type, schema['prefixItems']))}]"
    if "items" in schema:
        return f"({item})[]" if " | " in (item := _type(schema["items"])) else f"{item}[]"
    if "additionalProperties" in schema:
        return f"Record<string, {_type(schema['additionalProperties'])}>"
    return "Uint8Array" if schema.get("format") == "binary" else _SCALARS[schema["type"]]


def _bodies(module: ModuleType) -> list[type[BaseModel]]:
    """The JSON bodies that a module of the API defines itself."""
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, BaseModel)]
    return [body for body in classes if body.__module__ == module.__name__]


def _interface(model: type[BaseModel]) -> list[str]:
    schema = model.model_json_schema()
    required = {"type", *schema.get("required", ())}
    lines = [f"/** {schema['description']} */", f"export interface {model.__name__} {{"]
    for name, field in schema["properties"].items():
        mark = "" if name in required else "?"
        lines.append(f"  {name}{mark}: {_type(field)};")
    return [*lines, "}"]


def source() -> str:
    """The text of messages.ts."""
    lines = ["// Written by `python -m posewire_protocol.typescript`. Edit messages.py instead.", ""]
    for name, value in _CONSTANTS.items():
        suffix = " as const" if isinstance(value, list) else ""
        lines.append(f"export const {name} = {json.dumps(value)}{suffix};")
    message_models = get_args(messages.Message)
    for model in (*message_models, *_bodies(access), *_bodies(avatar), *_bodies(outputs), *_bodies(rooms)):
        lines += ["", *_interface(model)]
    union = " | ".join(model.__name__ for model in message_models)
    return "\n".join([*lines, "", f"export type Message = {union};", ""])


if __name__ == "__main__":
    print(source(), end="")
