"""The checks of `arm-learning doctor`. Like the commands, they may use every other part."""
