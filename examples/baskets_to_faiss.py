"""From shopping baskets to a FAISS index of what is bought together.

    python examples/baskets_to_faiss.py [ORDERS.csv]

The file may have any layout that `alphaembed train --baskets` reads. Without one, a made-up shop is used.
This needs `pip install faiss-cpu`.
"""

import sys

import faiss
import numpy as np

import alphaembed as ae


def made_up_baskets(rng, count=6000, aisles=20, items_per_aisle=20):
    """Each shopper visits two aisles, where some items sell far more than others."""
    popularity = 1 / np.arange(1, items_per_aisle + 1)
    popularity /= popularity.sum()
    return [
        [
            f"aisle{aisle}-item{item}"
            for aisle in rng.choice(aisles, 2, replace=False)
            for item in rng.choice(items_per_aisle, 3, replace=False, p=popularity)
        ]
        for _ in range(count)
    ]


def main(path=None):
    rng = np.random.default_rng(0)
    baskets = list(ae.read_baskets(path)) if path else made_up_baskets(rng)
    baskets = [baskets[row] for row in rng.permutation(len(baskets)) if len(set(baskets[row])) > 1]

    # The model never sees the baskets that it is tuned on.
    held_out, training = baskets[: len(baskets) // 5], baskets[len(baskets) // 5 :]
    model = ae.train(training, baskets=True, dim=32, min_count=2, progress=False)

    # The task: given one item of a basket, find another among its nearest neighbours.
    pairs = [tuple(rng.choice(sorted(set(basket)), 2, replace=False).tolist()) for basket in held_out]
    specs = ["E-U+V-0-I", "E-U+V-ud-F", "E-U-ud-F"]
    tuned = ae.tune(model, retrieval=pairs, specs=specs, alphas=[-4, -2, -1, 0, 1, 2], progress=False)
    print(tuned)

    # Rows have length 1 with the metric folded in, so FAISS's inner product is the tuned similarity.
    embedding = tuned.embedding
    index = faiss.IndexFlatIP(embedding.dim)
    index.add(embedding.vectors)
    best_seller = embedding.words[0]
    _, rows = index.search(embedding[best_seller][None], 6)
    together = [embedding.words[row] for row in rows[0] if row > 0][:5]
    print(f"bought with {best_seller}: {', '.join(together)}")
    return embedding, together


if __name__ == "__main__":
    main(*sys.argv[1:2])
