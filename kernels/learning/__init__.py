"""Run a recipe: its routines, on its tables, with one way of assigning credit."""
