"""The command's arguments, and its subcommands. Each loads its own libraries, so that the others start fast."""

import argparse
import json
import math
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, cast, get_args

from pydantic import ValidationError

from steadfit.logs import configure_logging
from steadfit.operations import OPERATIONS
from steadfit.reports.formats import Format
from steadfit.settings import Settings

ROUTES = {operation.path.lstrip("/"): operation for operation in OPERATIONS.values()}


def main() -> int:
    """Run the subcommand, and return the exit status."""
    parser = _parser()
    known, rest = parser.parse_known_args()
    # Before Python 3.12, argparse misses an optional positional argument that follows an option.
    if known.command == "run" and known.body is None and len(rest) == 1 and not rest[0].startswith("--"):
        known.body = rest.pop()
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    options = vars(known)
    command = options.pop("command")
    try:
        settings = Settings(**options if command == "serve" else {})
    except ValidationError as error:
        parser.error("; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors()))
    if command == "run":
        from steadfit.offline import run_offline

        return run_offline(ROUTES[options.pop("route")], settings.job_limits(), **options)
    if settings.dask_scheduler is not None and find_spec("distributed") is None:
        parser.error("a Dask scheduler needs the extra `dask`: install steadfit[dask]")
    from steadfit.api.app import create_app

    if command == "openapi":
        print(json.dumps(create_app(settings).openapi(), indent=2))
    else:
        configure_logging(settings.log_level)
        _serve(create_app(settings), settings)
    return 0


def _serve(app: Any, settings: Settings) -> None:
    import uvicorn

    from steadfit.api.connection import Connection

    uvicorn.run(
        app,
        host=settings.host,
        port=settings.port,
        workers=1,  # whatever WEB_CONCURRENCY says: the work is done in processes of our own
        http=cast("Any", partial(Connection, stall_seconds=settings.stall_seconds)),
        ws="none",
        timeout_keep_alive=settings.keep_alive_seconds,
        timeout_graceful_shutdown=math.ceil(settings.timeout_seconds) + 5,
        access_log=False,
        log_config=None,
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="steadfit", description="Regression and robust survey totals.")
    parser.add_argument("--version", action="version", version=version("steadfit"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("openapi", help="print the OpenAPI document")
    run = commands.add_parser("run", help="answer one request, with no server")
    run.add_argument("route", choices=ROUTES, type=lambda route: route.lstrip("/"))
    run.add_argument("body", nargs="?", help="a JSON file with the request's fields, or - for standard input")
    hint = "one more field, as in curl: -F data=@rents.csv -F 'formula=rent ~ area'. It overrides the JSON file's"
    run.add_argument("-F", "--field", dest="fields", action="append", default=[], metavar="NAME=VALUE", help=hint)
    run.add_argument("--format", choices=get_args(Format), default="json")
    run.add_argument("--table", help="for csv, parquet and xlsx: which of the reply's tables to write")
    serve = commands.add_parser(
        "serve",
        help="start the service",
        epilog="Each flag is also a variable: --timeout-seconds is STEADFIT_TIMEOUT_SECONDS.",
        argument_default=argparse.SUPPRESS,
    )
    for name, field in Settings.model_fields.items():
        default = "" if field.default_factory or field.default is None else f" Default: {field.default}."
        serve.add_argument("--" + name.replace("_", "-"), metavar="VALUE", help=f"{field.description}{default}")
    return parser
