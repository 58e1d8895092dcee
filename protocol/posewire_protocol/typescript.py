"""The messages as TypeScript types: `python -m posewire_protocol.typescript > clients/web/src/messages.ts`."""

import json
from types import ModuleType
from typing import Any, get_args

from pydantic import BaseModel

from posewire_protocol import messages
from posewire_protocol.api import access, outputs, rooms

_SCALARS = {"integer": "number", "number": "number", "boolean": "boolean", "string": "string"}


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " | ".join(_type(option) for option in schema["anyOf"] if option.get("type") != "null")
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


def source() -> str:
    """The text of messages.ts."""
    lines = ["// Written by `python -m posewire_protocol.typescript`. Edit messages.py instead.", ""]
    lines += [f"export const VERSION = {messages.VERSION};", f'export const DEFAULT_ROOM = "{messages.DEFAULT_ROOM}";']
    models = get_args(messages.Message)
    for model in (*models, *_bodies(access), *_bodies(outputs), *_bodies(rooms)):
        schema = model.model_json_schema()
        required = {"type", *schema.get("required", ())}
        lines += ["", f"/** {schema['description']} */", f"export interface {model.__name__} {{"]
        lines += [f"  {name}{'?' * (name not in required)}: {_type(of)};" for name, of in schema["properties"].items()]
        lines += ["}"]
    return "\n".join([*lines, "", f"export type Message = {' | '.join(model.__name__ for model in models)};", ""])


if __name__ == "__main__":
    print(source(), end="")
