"""Documents and baskets from files, folders, archives and standard input."""

from .baskets import read_baskets
from .documents import documents_by_file, read_documents

__all__ = ["documents_by_file", "read_baskets", "read_documents"]
