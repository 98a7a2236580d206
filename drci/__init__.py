"""drci tells the author of a pull request which CI failures are theirs.

The names in `__all__` are the whole Python API. Every other name is internal, and may change in any release.
"""

from drci.api import classify, explain
from drci.model.errors import DrciError

__all__ = ["DrciError", "__version__", "classify", "explain"]
__version__ = "0.3.1"
