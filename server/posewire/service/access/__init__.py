"""Who may use the server: certificates, pairing, tokens, and the guard in front of every request."""
