"""One module for each `arm-learning` command, with `add_arguments(parser)` and `run(args)`."""
