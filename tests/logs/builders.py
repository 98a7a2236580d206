"""Small logs in the runner's format."""

from textwrap import dedent

from drci.logs import read

EXIT = "##[error]Process completed with exit code 1."
CANCELLED = "##[error]The operation was canceled."


def step(output, script="make ci", end=EXIT):
    title = script.partition("\n")[0]
    return f"##[group]Run {title}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{dedent(output)}\n{end}\n"


def stamped(text):
    return "".join(f"2026-01-02T03:04:05.1234567Z {line}\n" for line in text.splitlines()).encode()


def read_steps(*steps, **options):
    return read([stamped("".join(steps))], **options)


def reading_of(output, **options):
    return read_steps(step(output, **options))


def headlines(reading):
    return [failure.headline for failure in reading.failures]


def kinds(reading):
    return [failure.kind for failure in reading.failures]


def coarse_signatures(output):
    return {failure.coarse_signature for failure in reading_of(output).failures}


def signatures(output):
    return {failure.signature for failure in reading_of(output).failures}
