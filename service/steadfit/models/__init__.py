"""A formula and a table, fitted; and the portable form of that fit."""
