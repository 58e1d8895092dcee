"""The JSON bodies of the HTTP API; docs/protocol.md lists the addresses."""
