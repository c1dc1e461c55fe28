"""What a user would write or call instead of Steadfit."""
