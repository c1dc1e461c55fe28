"""The analyses that rest on a sample design, or on its direct estimates."""
