"""The Find tab: mark a few examples, and review what is like them."""
