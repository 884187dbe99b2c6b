"""From windows of ink, through the cell grid, to trees and woodland."""
