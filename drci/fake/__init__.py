"""The small stand-in for GitHub that `drci demo` runs against, on loopback. The tests extend it."""
