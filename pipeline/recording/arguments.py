"""What a command line tells before the command runs."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

# terraform, tofu, terraform-bin (as setup-terraform names it), terraform1.5.7, tofu_v1.8.0
_TOOL = re.compile(r"(?:terraform|tofu|opentofu)(?:-bin|[-_]?v?\d.*)?")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]{0,20}")


def program_of(command: Sequence[str]) -> str:
    """The executable's name, less any character that does not belong in a note or in a source's name."""
    return re.sub(r"[^\w.-]", "", Path(command[0]).name)[:40] or "command"


def is_tool(command: Sequence[str]) -> bool:
    """Whether it is Terraform or OpenTofu itself, such as `/usr/bin/tofu` or `terraform1.5.7`."""
    return bool(_TOOL.fullmatch(Path(command[0]).name))


def subcommand_of(command: Sequence[str]) -> str | None:
    """`plan` for `terraform -chdir=vpc plan -out=x`."""
    word = next((word for word in command[1:] if not word.startswith("-")), "")
    return word if _SUBCOMMAND.fullmatch(word) else None


def folder_of(command: Sequence[str]) -> Path:
    """The folder of the configuration: the working directory, or what `-chdir` names.

    Terragrunt runs the tool in a copy of the unit, so `live/vpc/.terragrunt-cache/a1/b2` gives `live/vpc`.
    """
    chdir = next((word.removeprefix("-chdir=") for word in command[1:] if word.startswith("-chdir=")), ".")
    return Path(os.path.realpath(chdir).partition("/.terragrunt-cache/")[0])
