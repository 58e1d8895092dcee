"""Errors that a user can act on. Every message names the cause and, where there is one, the cure.

PosewireError
├── InputError     a file, argument or frame that cannot be used
├── ProtocolError  a socket message that breaks the protocol, or the server's refusal of one
│   └── UnknownTypeError  a message of a type that this version lacks
└── SetupError     something that this computer lacks: the detector, PyTorch, a free port, a server to talk to
"""


class PosewireError(Exception):
    """Base of every error that Posewire raises on purpose."""


class InputError(PosewireError, ValueError):
    """A file, argument or frame that cannot be used."""


class ProtocolError(PosewireError):
    """A message that breaks the protocol. `code` is that of the `error` message which reports it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class UnknownTypeError(ProtocolError):
    """A well-formed message of a type that this version lacks. A client ignores it, and the server refuses it."""


class SetupError(PosewireError):
    """Something that this computer lacks."""
