"""Keep runs in a folder as they finish, and open saved results."""
