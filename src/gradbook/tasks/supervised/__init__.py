"""Classification and regression, on any mix of inputs and targets."""
