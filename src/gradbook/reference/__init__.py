"""The mathematics of the course in plain NumPy, with every gradient derived by hand.

Each module is one topic, written to be read. They share these conventions:

- Arrays are float64, examples are rows, and channels come last.
- `f(x, ...)` is a forward pass. `f_backward(dy, x, ...)` takes `dy`, the gradient of the loss
  with respect to the output, and then what it needs of the arguments of `f`. It returns the gradients with
  respect to the inputs, in their order, and recomputes what it needs instead of keeping a cache.
- `loss_gradient(...)` takes the same arguments as `loss(...)`.
- No argument is changed in place, and randomness comes from a generator that you pass in.
"""
