"""From a response to its bytes."""

from typing import Any

import numpy as np
import orjson

from steadfit_schemas.base import optional_fields


def encode_json(reply: object) -> bytes:
    """JSON whose floats round-trip, with null for NaN and infinity."""
    return orjson.dumps(reply, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):  # orjson writes contiguous arrays only
        return np.ascontiguousarray(value)
    fields, optional = vars(value), optional_fields(value.__class__)
    return {k: v for k, v in fields.items() if v is not None or k not in optional} if optional else fields
