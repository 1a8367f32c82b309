"""Where a learner keeps its numbers, and the rows and policies that are read from them."""
