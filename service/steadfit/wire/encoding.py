"""From a response to its bytes."""

from typing import Any

import numpy as np
import orjson

from steadfit_schemas.base import sent_fields


def encode_json(reply: object) -> bytes:
    """JSON whose floats round-trip, with null for NaN and infinity."""
    return orjson.dumps(reply, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):  # orjson writes contiguous arrays only
        return np.ascontiguousarray(value)
    return sent_fields(value.__class__, vars(value))
