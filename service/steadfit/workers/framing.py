"""Messages on a worker's socket: two lengths, a small pickled header, and a payload that is not copied."""

import pickle
import struct
from collections.abc import Sequence

LENGTHS = struct.Struct("<QQ")


def frame(header: object, payload: Sequence[bytes]) -> list[bytes]:
    """A message in pieces, so that a large payload is not copied."""
    pickled = pickle.dumps(header)
    return [LENGTHS.pack(len(pickled), sum(map(len, payload))) + pickled, *payload]
