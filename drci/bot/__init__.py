"""Joins the other parts: syncs from GitHub, gathers evidence, and publishes what triage concludes."""
