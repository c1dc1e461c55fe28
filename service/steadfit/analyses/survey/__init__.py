"""Model-based totals of finite populations: /robust-total, /small-area and /simulate."""
