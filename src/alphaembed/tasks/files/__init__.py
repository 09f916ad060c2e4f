"""Benchmark files: word pairs with scores, analogy questions, word classes and related items."""

from .analogies import read_analogies
from .similarity import read_similarity
from .two_columns import read_categories, read_retrieval

__all__ = ["read_analogies", "read_categories", "read_retrieval", "read_similarity"]
