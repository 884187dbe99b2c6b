"""The layer list, the model file and the two engines that run it."""
