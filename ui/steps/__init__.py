"""The pages of the dock: detect, review and export."""
