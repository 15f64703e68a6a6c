"""The baseline for an embedding. Runs in PecanPy's own environment: `python THIS NETWORK.npz...`.

Each file is replaced by its network's vectors, and the CPU-seconds of the cheapest of three runs.
"""

import sys
import time
from functools import cache

import numpy as np
from pecanpy.pecanpy import PreCompFirstOrder

if __name__ == "__main__":
    for file in sys.argv[1:]:
        graph = PreCompFirstOrder(workers=1, random_state=1)  # its mode for weighted links with p = q = 1
        graph.read_npz(file, weighted=True, implicit_ids=True)
        # Warm in full: left alone, PecanPy compiles these two anew for each embedding.
        graph.get_move_forward, graph.get_has_nbrs = cache(graph.get_move_forward), cache(graph.get_has_nbrs)
        graph.simulate_walks(1, 2)

        runs = []
        for _ in range(3):
            start = time.process_time()
            vectors = graph.embed(dim=32, num_walks=10, walk_length=79, window_size=10)  # 79 steps, 80 nodes
            runs.append(time.process_time() - start)
        np.savez(file, vectors=vectors, cpu=min(runs))
