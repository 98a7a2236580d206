"""Reads GitHub into the store, within a budget of requests. It never writes to GitHub."""
