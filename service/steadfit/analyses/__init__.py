"""From a request to its result and warnings. The statistics are in `stats`."""
