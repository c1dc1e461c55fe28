"""The `steadfit` command."""

import argparse
import json
from importlib.metadata import version
from importlib.util import find_spec

import uvicorn
from pydantic import ValidationError

from steadfit.api.app import create_app
from steadfit.api.openapi import openapi_document
from steadfit.logs import configure_logging
from steadfit.settings import Settings


def main() -> None:
    parser = _parser()
    options = vars(parser.parse_args())
    if options.pop("command") == "openapi":
        print(json.dumps(openapi_document(), indent=2))
        return
    try:
        settings = Settings(**options)
    except ValidationError as error:
        parser.error("; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors()))
    if settings.dask_scheduler is not None and find_spec("distributed") is None:
        parser.error("a Dask scheduler needs the extra `dask`: install steadfit[dask]")
    configure_logging(settings.log_level)
    uvicorn.run(create_app(settings), host=settings.host, port=settings.port, access_log=False, log_config=None)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="steadfit", description="Regression and robust survey totals over HTTP.")
    parser.add_argument("--version", action="version", version=version("steadfit"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("openapi", help="print the OpenAPI document")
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
