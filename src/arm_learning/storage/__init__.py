"""Tables, bags, configs and checkpoints."""
