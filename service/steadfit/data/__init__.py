"""From bytes to tables, and from tables and formulas to design matrices."""
