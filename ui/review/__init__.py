"""The layers under review: finding, editing, undoing and recovering them."""
