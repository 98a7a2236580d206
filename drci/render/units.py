"""Numbers in scaled units. An unknown value is an empty string."""

TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "μs"), (1e-9, "ns"))
RATE_UNITS = ((1e9, "GOps/s"), (1e6, "MOps/s"), (1e3, "KOps/s"), (1.0, "Ops/s"))


def duration(seconds: float | None) -> str:
    return "" if seconds is None else _scaled(seconds, TIME_UNITS)


def rate(seconds: float | None) -> str:
    """Writes the calls a second, given the seconds that one call takes."""
    return _scaled(1 / seconds, RATE_UNITS) if seconds else ""


def compact(count: float) -> str:
    """Writes a count in at most five characters, for a chart: "840", "1.2k", "35k"."""
    return f"{count:.0f}" if count < 999.5 else f"{count / 1000:.{int(count < 9950)}f}k"


def percent(change: float | None) -> str:
    return "" if change is None else f"{change:+z.1%}"


def difference(change: float) -> str:
    """Writes a change in time in words that need no sign: "22% faster", "8.5% slower"."""
    digits = 0 if round(abs(change), 3) >= 0.1 else 1
    return f"{abs(change):.{digits}%} {'slower' if change > 0 else 'faster'}"


def interval(changes: tuple[float, float] | None) -> str:
    return " to ".join(map(percent, changes or ()))


def _scaled(value: float, units: tuple[tuple[float, str], ...]) -> str:
    value = float(f"{value:.3g}")  # rounded first, so that 999.9 μs becomes 1 ms
    size, unit = next((pair for pair in units if value >= pair[0]), units[-1])
    return f"{value / size:g} {unit}"
