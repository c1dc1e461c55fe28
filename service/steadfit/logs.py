"""Logs as JSON lines on standard error. Only fixed messages and named fields go in, never a caller's data."""

import logging
import traceback
from datetime import UTC, datetime

import orjson


class JsonFormatter(logging.Formatter):
    """Writes a record as one JSON object."""

    def format(self, record: logging.LogRecord) -> str:
        """One line of JSON."""
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's message may quote data, so only its type and place are kept.
            entry |= {"error": record.exc_info[0].__name__, "traceback": traceback.format_tb(record.exc_info[2])}
        return orjson.dumps(entry).decode()


def configure_logging(level: str = "warning") -> None:
    """Send every log of this process to standard error."""
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # never shown, so not looked up
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("steadfit", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())
