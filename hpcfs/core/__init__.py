"""What every other package stands on: errors, options, arrays, kernels and progress."""
