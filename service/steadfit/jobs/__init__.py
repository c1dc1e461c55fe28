"""From a request to its response: one module per feature, named as in `steadfit_schemas`."""
