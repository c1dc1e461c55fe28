"""What each route's report holds: one module per feature, named as in `steadfit_schemas`."""
