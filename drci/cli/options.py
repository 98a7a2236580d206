"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The config file. Default: $DRCI_CONFIG.")
]
RepoOption = Annotated[
    str | None, typer.Option("--repo", "-R", metavar="OWNER/NAME", help="The repository. Default: the git remote's.")
]
ReposOption = Annotated[
    list[str] | None,
    typer.Option("--repo", "-R", metavar="OWNER/NAME", help="A repository; may be repeated. Default: the config's."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
BriefOption = Annotated[bool, typer.Option("--brief", help="With --json: causes and no jobs, within 8 kB.")]
SinceOption = Annotated[
    str | None, typer.Option("--since", metavar="WHEN", help="Only from then on: 12h, 7d, 2w or a date.")
]
