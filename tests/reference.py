"""Writes docs/reference.md from the code's own descriptions."""

import dataclasses
import inspect
from typing import get_args

import typer

import pipeline
from pipeline import charts
from pipeline.cli import app
from pipeline.ingestion.summary import Summary
from pipeline.present.reference import relations

OPENING = """\
# Reference

Everything here is [public](extending.md#what-is-public). The page is generated from the code by `./run test --update`.

[Commands](#commands) · [Views](#views) · [Tables](#tables) · [Python](#python)"""

EXIT_CODES = """\
Results go to stdout, and progress and warnings to stderr. Every command takes `-h` or `--help`.

| Exit code | Means |
|---|---|
| 0 | Done, even if some files were skipped. |
| 1 | An input or the query failed, or every file was skipped. Whatever could be stored is stored. |
| 2 | Wrong usage. |
| 3 | A comparison went past `--fail-over`. |

`etl record` exits as its command does. `etl --version` prints the release."""

SUMMARY_FIELDS = {
    "stored": "New sources.",
    "known": "Contents that the store already had.",
    "replaced": "Earlier states of grown files and of issues.",
    "skipped": "The path and reason of each input that is not a log.",
    "failed": "The path and reason of each input that could not be read.",
    "issues_without_logs": "Issues whose own text holds no log or trace.",
    "links": "How many links were tried, by their `linked_logs.status`.",
    "runs": "Runs in the new sources.",
    "crashes": "Those in which core or a plugin died.",
    "masked": "Secrets masked in the new sources.",
    "problems": "New rows of `problems`.",
    "issues": "Issues read from exports, with or without a log.",
}


def page():
    described = relations()
    kinds = [block for kind in ("view", "table", "macro") for block in of_kind(kind, described)]
    blocks = [OPENING, *commands(), *kinds, *python()]
    return "\n\n".join(blocks) + "\n"


def table(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def commands():
    yield from ("## Commands", EXIT_CODES)
    for name, command in typer.main.get_command(app).commands.items():
        description, _, example = inspect.cleandoc(command.help).partition("\n\nExample: ")
        arguments = [spelling(one) for one in command.params if one.param_type_name == "argument"]
        yield from (f"### {' '.join(['etl', name, *arguments])}", description, f"```sh\n{example}\n```")
        yield table(("Argument or flag", "Meaning"), [(f"`{spelling(one)}`", meaning(one)) for one in command.params])


def spelling(parameter):
    if parameter.param_type_name == "argument":
        name = parameter.metavar or parameter.name.upper()
        return name if parameter.required else f"[{name}]"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return names
    kind = parameter.type_descriptor.annotation
    return f"{names} {parameter.metavar or '|'.join(get_args(kind))}"


def meaning(parameter):
    default = parameter.default
    if default is None or default is False:
        return parameter.help
    return f"{parameter.help} Default: `{parameter.opts[0] if default is True else default}`."


def of_kind(kind, described):
    chosen = [relation for relation in described if relation.kind == kind]
    yield f"## {kind.capitalize()}s"
    yield table((kind.capitalize(), "Summary"), [(f"[`{one.name}`](#{one.name})", one.summary) for one in chosen])
    for relation in chosen:
        yield from (f"### {relation.name}", f"{relation.summary} {relation.notes}")
        if relation.columns:
            yield table(("Column", "Type", "Meaning"), [(f"`{name}`", *rest) for name, *rest in relation.columns])


def call(name, function):
    """How to call it, without the annotations, whose spelling differs between Python's releases."""
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and function is charts.Panel:  # Those are internal.
            break
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        default = parameter.default
        shown = "Filters()" if isinstance(default, charts.Filters) else repr(default).replace("<factory>", "...")
        words.append(parameter.name if default is parameter.empty else f"{parameter.name}={shown}")
    return f"`{name}({', '.join(words)})`"


def python():
    yield "## Python"
    for name in sorted(pipeline.__all__, key=str.lower):
        member = getattr(pipeline, name)
        usage = [call(name, member)] if inspect.isfunction(member) else []
        yield from (f"### pipeline.{name}", *usage, inspect.getdoc(member))

    yield from ("### Summary", "What `ingest` returns.")
    rows = [
        (f"`{field.name}`", f"`{inspect.formatannotation(field.type)}`", SUMMARY_FIELDS[field.name])
        for field in dataclasses.fields(Summary)
    ]
    yield table(("Field", "Type", "Meaning"), rows)

    yield from ("### pipeline.charts", inspect.getdoc(charts))
    members = {name: getattr(charts, name) for name in charts.__all__}
    rows = [(call(name, member), " ".join(inspect.getdoc(member).split())) for name, member in members.items()]
    yield table(("Name", "Gives"), rows)
