"""From a response to its bytes."""

from functools import cache
from typing import Any

import numpy as np
import orjson


def encode_json(reply: object) -> bytes:
    """JSON whose floats round-trip, with null for NaN and infinity."""
    return orjson.dumps(reply, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):  # orjson writes contiguous arrays only
        return np.ascontiguousarray(value)
    fields, optional = vars(value), _optional_fields(value.__class__)
    return {k: v for k, v in fields.items() if v is not None or k not in optional} if optional else fields


@cache
def _optional_fields(model: Any) -> frozenset[str]:
    return frozenset(name for name, field in model.model_fields.items() if not field.is_required())
