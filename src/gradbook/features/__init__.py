"""One codec per kind of value: fitted on train, saved as JSON, and the same at prediction."""
