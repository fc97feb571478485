"""What a space, a study and a trial are. Imports nothing from the layers above."""
