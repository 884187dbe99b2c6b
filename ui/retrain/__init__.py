"""The dock's Retrain panel, and the dialog that gets the learning packages."""
