"""How a function becomes a command: each setting is one flag and one LINGDRIFT_* variable."""

import inspect
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic import BaseModel, SecretStr, ValidationError
from pydantic.fields import FieldInfo

from lingdrift import __version__
from lingdrift.cli.logs import log_to_stderr
from lingdrift.errors import InputError, LingdriftError

Command = Callable[..., None]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(name: str, help: str, **more: Any) -> Any:
    return typer.Option(flag(name), envvar=f"LINGDRIFT_{name.upper()}", help=help, show_envvar=False, **more)


class Program:
    def __init__(self, help: str) -> None:
        self.app = typer.Typer(
            help=help,
            epilog="Every flag can also be set as a variable: --store as LINGDRIFT_STORE.",
            no_args_is_help=True,
            add_completion=False,
            pretty_exceptions_enable=False,
        )
        self.app.callback()(_version_flag)

    def add(self, *commands: Command) -> None:
        for command in commands:
            self.app.command(command.__name__)(_with_groups_expanded(command))

    def run(self) -> None:
        # numpy's BLAS threads would spin on the cores that the encoder needs.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # under an ASCII locale
        log_to_stderr()
        try:
            self.app()
        except LingdriftError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)


def _version_flag(
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=lambda wanted: _print_version(wanted))
    ] = False,
) -> None:
    pass


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lingdrift {__version__}")
        raise typer.Exit


def _with_groups_expanded(command: Command) -> Command:
    """A parameter whose type is a pydantic model stands for one flag for each of its fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, type[BaseModel]] = {
        name: p.annotation
        for name, p in parameters.items()
        if inspect.isclass(p.annotation) and issubclass(p.annotation, BaseModel)
    }
    flat = [p.replace(kind=p.KEYWORD_ONLY) for name, p in parameters.items() if name not in groups]
    flat += [
        _parameter(key, field, name) for name, group in groups.items() for key, field in group.model_fields.items()
    ]

    def expanded(**given: Any) -> None:
        for name, group in groups.items():
            values = {key: value for key in group.model_fields if (value := given.pop(key)) is not None}
            try:
                given[name] = group.model_validate(values)
            except ValidationError as error:
                problem = error.errors()[0]
                place = f"{flag(str(problem['loc'][0]))}: " if problem["loc"] else ""
                raise InputError(f"{place}{problem['msg'].removeprefix('Value error, ')}.") from error
        command(**given)

    expanded.__doc__ = command.__doc__
    expanded.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return expanded


def _parameter(name: str, field: FieldInfo, group: str) -> inspect.Parameter:
    """pydantic does the checking, so typer needs only to tell switches and repeatable flags from the rest."""
    kinds = {field.annotation, *get_args(field.annotation)}
    repeated = get_origin(field.annotation) is tuple
    kind: Any = bool if bool in kinds else list[str] if repeated else str
    names = f"{flag(name)}/--no-{flag(name)[2:]}" if kind is bool and field.default is not False else flag(name)
    default = ",".join(field.default) if isinstance(field.default, list) else field.default
    metavar = "N" if kinds & {int, float} else "PATH" if Path in kinds else "KEY" if SecretStr in kinds else "TEXT"
    info = typer.Option(
        names,
        envvar=f"LINGDRIFT_{name.upper()}",
        show_envvar=False,
        help=field.description,
        metavar=None if kind is bool else metavar,
        show_default=str(default) if default else False,
        rich_help_panel=group.capitalize(),
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, info]
    )
