"""Times a peer that is a Python library, and prints one number. A process of its own gives it a clean thread limit.

usage: library_peers.py titles PRODUCTS_FILE | mining EVENTS_FILE | recommend PRODUCTS_FILE EVENTS_FILE SECONDS
"""

import itertools
import os
import sys
import time
import timeit

import numpy as np
import pandas as pd
import scipy.sparse as sp

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
THREADS = int(os.environ.get("OMP_NUM_THREADS", "0"))
# As in Standin's mining. The peer counts a product among its own neighbours.
NEIGHBOURS, MAX_BASKET = 30 + 1, 300


def read(file: str) -> pd.DataFrame:
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def incidence(rows: np.ndarray, columns: np.ndarray, width: int) -> sp.csr_matrix:
    matrix = sp.csr_matrix((np.ones(len(rows), "f4"), (rows, columns)), shape=(rows.max() + 1, width))
    matrix.data[:] = 1
    return matrix


def titles_per_second(products: pd.DataFrame) -> float:
    """At the better of the library's default batch size and the one that the other peers use."""
    from sentence_transformers import SentenceTransformer

    encoder, titles = SentenceTransformer(ENCODER), products.title.tolist()
    encoder.encode(titles[:32])

    def seconds(batch_size: int) -> float:
        return timeit.timeit(lambda: encoder.encode(titles, batch_size=batch_size, normalize_embeddings=True), number=1)

    return len(titles) / min(seconds(32), seconds(128))


def mining_seconds(events: pd.DataFrame) -> float:
    """From numbered events to neighbours, as ours is timed. The best of three."""
    from implicit.nearest_neighbours import CosineRecommender

    events = events[events.groupby("order_id").product_id.transform("nunique") <= MAX_BASKET]
    orders, products = events.order_id.factorize()[0], events.product_id.factorize()[0]
    miner = CosineRecommender(K=NEIGHBOURS, num_threads=THREADS)

    def mine() -> None:
        miner.fit(incidence(orders, products, products.max() + 1), show_progress=False)

    return min(timeit.repeat(mine, number=1, repeat=3))


def recommendations_per_cpu_second(products: pd.DataFrame, events: pd.DataFrame, seconds: float) -> float:
    """Over the whole catalog and with the same settings as in link_baselines.py."""
    from implicit.als import AlternatingLeastSquares

    catalog = pd.Index(products.product_id)
    bought = incidence(events.user_id.factorize()[0], catalog.get_indexer(events.product_id), len(catalog))
    als = AlternatingLeastSquares(32, iterations=8, alpha=3, regularization=30, random_state=0, num_threads=THREADS)
    als.fit(bought, show_progress=False)
    shoppers = itertools.cycle([(shopper, bought[shopper]) for shopper in range(bought.shape[0])])
    started, answers = time.process_time(), 0
    while (spent := time.process_time() - started) < seconds:
        for shopper, history in itertools.islice(shoppers, 100):
            als.recommend(shopper, history, N=10, filter_already_liked_items=False)
            answers += 1
    return answers / spent


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["titles", file]:
            print(titles_per_second(read(file)))
        case ["mining", file]:
            print(mining_seconds(read(file)))
        case ["recommend", products, events, seconds]:
            print(recommendations_per_cpu_second(read(products), read(events), float(seconds)))
        case _:
            sys.exit(__doc__)
