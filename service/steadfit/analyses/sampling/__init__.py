"""Design-based estimates: /survey-estimate, and /fay-herriot, which starts from them."""
