"""A project folder: its settings, how it is made, shared and backed up, and the demo."""
