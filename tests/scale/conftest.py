import csv

import numpy as np
import pytest

import alphaembed as ae


@pytest.fixture(scope="session")
def documents():
    """Topical texts, in which one word in five is off its document's topic."""
    rng = np.random.default_rng(0)
    topics = np.where(rng.random((600, 60)) < 0.8, np.arange(600)[:, None], rng.integers(600, size=(600, 60)))
    return [[f"t{topic % 20}x{rng.integers(40)}" for topic in document] for document in topics]


@pytest.fixture(scope="session")
def tasks(model):
    """Rated pairs and analogies that U+V does well on."""
    rng, plain = np.random.default_rng(0), model.embed("U+V")
    triples = [[f"w{k}" for k in rng.choice(len(model), 3, replace=False)] for _ in range(300)]
    return {
        "similarity": [(a, b, plain.similarity(a, b) + 0.05 * rng.normal()) for a, b, _ in triples],
        "analogy": [("s", *words, plain.analogy(*words, 2)[k % 2][0]) for k, words in enumerate(triples)],
    }


@pytest.fixture(scope="session")
def labelled(model, tmp_path_factory):
    """Texts whose label is the sign of their words' first coordinate, most of the time."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("scale") / "labelled.csv"
    texts = rng.integers(200, size=(200, 6))
    rows = [
        (" ".join(f"w{k}" for k in text), model.U[text, 0].mean() + 0.2 * rng.normal() > 0) for text in texts
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


@pytest.fixture(scope="session")
def clustered():
    """Like a trained model: words in topics, with vectors that shrink as the words get rarer."""
    rng, size, dim = np.random.default_rng(0), 16_000, 24
    topics = rng.normal(size=(150, dim))[rng.integers(150, size=size)]
    U, V = (topics + 0.4 * rng.normal(size=(2, size, dim))) * np.geomspace(0.5, 0.15, size)[:, None]
    return ae.Model([f"w{k}" for k in range(size)], U, V, 10**7 // np.arange(1, size + 1))
