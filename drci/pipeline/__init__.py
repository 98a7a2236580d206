"""The pass over a PR that `classify`, `poll` and `serve` share: sync, ask the history, judge, act."""
