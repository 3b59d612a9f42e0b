"""The `call` action: a plain or async function."""
