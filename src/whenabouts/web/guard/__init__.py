"""The middleware: the token, cross-site checks, limits and the language."""
