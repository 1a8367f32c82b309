"""Find the top-level kernels/ in a clone that has no symbolic links, as is usual on Windows.

Python prefers a folder to this file: the link fasttd/kernels where it works, which type checkers
and editors follow too, and the copy of kernels/ that a wheel has in its place.
"""

from pathlib import Path

__path__ = [str(Path(__file__).parents[1] / "kernels")]
