"""The one training loop. It knows no tasks: it is handed an `Objective`."""
