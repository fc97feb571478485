"""Search algorithms: arrays in, arrays out."""
