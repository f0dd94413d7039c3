"""Runs the CUDA checks on a GPU machine, and times HetSAGE beside the same training in PyTorch.

usage: gpu.py STANDIN_TRAIN [PRODUCTS]

It needs PyTorch 2.11 with CUDA, whose libraries it lends to the trainer, and neither a database nor the network.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

INPUT_WIDTH, FANOUT, STEPS = 100, 10, 1000
# The paper's settings for its public and its large data set, and the latter with larger batches.
SETTINGS = [(256, 32, 512), (1024, 128, 512), (1024, 128, 4096)]


def standin(*arguments: object) -> dict[str, Any]:
    libraries = Path(torch.__file__).parent / "lib"
    command = [sys.argv[1], *map(str, arguments), "--device=cuda", "--encoder=none"]
    environment = {**os.environ, "LD_LIBRARY_PATH": f"{libraries}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    return dict(json.loads(subprocess.check_output(command, env=environment)))


class Peer:
    """HetSAGE with Neighbor-SIM, sampled on the device, on a random graph with the same numbers of edges."""

    def __init__(self, nodes: int, edges_by_type: list[int], hidden: int, output: int, batch: int) -> None:
        self.nodes, self.batch, types = nodes, batch, len(edges_by_type)
        self.features = torch.randn(nodes, INPUT_WIDTH)
        self.degrees = torch.poisson(torch.tensor(edges_by_type).expand(nodes, -1) / nodes).long()
        self.starts = self.degrees.flatten().cumsum(0).view_as(self.degrees) - self.degrees
        self.neighbours = torch.randint(nodes, (int(self.degrees.sum()) + FANOUT,))
        self.pairs = torch.randint(nodes, (2, 10 * nodes))
        widths = [(INPUT_WIDTH, hidden), (hidden, output)]
        self.weights = [(torch.randn(types + 1, a, b) / a**0.5).requires_grad_() for a, b in widths]
        self.biases = [torch.zeros(types + 1, 1, b, requires_grad=True) for _, b in widths]

    def states(self, nodes: Tensor, level: int) -> Tensor:
        if level == 0:
            return self.features[nodes]
        degrees, slots = self.degrees[nodes][..., None], torch.arange(FANOUT, device=nodes.device)
        present = slots < degrees
        draws = torch.rand(present.shape, device=nodes.device)
        places = ((slots + draws) * (degrees / FANOUT).clamp_min(1) * present).long()
        sampled = self.neighbours[self.starts[nodes][..., None] + places]
        below = self.states(torch.cat([nodes, sampled.flatten()]), level - 1)
        shares = (present / present.sum(-1, keepdim=True).clamp_min(1)).to(below.dtype)
        pooled = (below[len(nodes) :].view(*sampled.shape, -1) * shares[..., None]).sum(2, dtype=below.dtype)
        inputs = torch.cat([below[None, : len(nodes)], pooled.transpose(0, 1)])
        transformed = torch.baddbmm(self.biases[level - 1], inputs, self.weights[level - 1])
        own, typed, has_type = transformed[0], transformed[1:], present[..., 0].T
        scores = (own * typed).sum(-1) / own.shape[-1] ** 0.5
        attention = (scores.masked_fill(~has_type, -1e4).softmax(0) * has_type).to(typed.dtype)
        result = own + (attention[..., None] * typed).sum(0, dtype=typed.dtype)
        return result.relu() if level == 1 else result

    def loss(self) -> Tensor:
        device = self.pairs.device
        pairs = self.pairs[:, torch.randint(self.pairs.shape[1], (self.batch,), device=device)]
        seeds = torch.cat([pairs.flatten(), torch.randint(self.nodes, (self.batch,), device=device)])
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            query, positive, negative = F.normalize(self.states(seeds, 2).float()).chunk(3)
        return F.relu((query * (negative - positive)).sum(1) + 0.3).mean()

    def pairs_per_second(self, loss: Callable[[], Tensor], as_graph: bool) -> float:
        optimizer = torch.optim.Adam([*self.weights, *self.biases], 2e-3, fused=True, capturable=as_graph)

        def step() -> None:
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()

        with torch.cuda.stream(stream := torch.cuda.Stream()):
            for _ in range(5):
                step()
        run = step
        if as_graph:
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
                step()
            run = graph.replay
        torch.cuda.synchronize()
        started = time.perf_counter()
        for _ in range(STEPS // 5):
            run()
        torch.cuda.synchronize()
        return STEPS // 5 * self.batch / (time.perf_counter() - started)


def main() -> None:
    products = int(sys.argv[2]) if len(sys.argv) > 2 else 300_000
    for variant in (["--preset=default"], ["--preset=paper", "--hidden=1024"], ["--preset=paper", "--heads=4"]):
        checked = standin("bench", "agreement", "--synthetic=3000", "--max-steps=100", *variant)
        print(f"{' '.join(variant)}: least cosine between CPU and CUDA {checked['least_cosine']:.6f}", flush=True)
    print(f"\n{torch.cuda.get_device_name()}, {products} products, pairs per second\n")
    print("| hidden, output, batch | Standin | PyTorch eager | PyTorch compiled, as a CUDA graph | ratio |")
    print("|---|--:|--:|--:|--:|")
    for hidden, output, batch in SETTINGS:
        sizes = [f"--hidden={hidden}", f"--dimensions={output}", f"--batch-size={batch}", f"--max-steps={STEPS}"]
        ours = standin("bench", "network", "--preset=paper", f"--synthetic={products}", *sizes)
        data = ours["data"]
        edges = [2 * data["co_view_edges"], 2 * data["co_purchase_edges"], *[data["view_to_purchase_edges"]] * 2]
        with torch.device("cuda"):
            peer = Peer(products, edges, hidden, output, batch)
        eager = peer.pairs_per_second(peer.loss, as_graph=False)
        compiled = peer.pairs_per_second(torch.compile(peer.loss, dynamic=False), as_graph=True)
        speed = ours["pairs_per_second"]
        row = f"{speed:,.0f} | {eager:,.0f} | {compiled:,.0f} | {speed / max(eager, compiled):.2f}x"
        print(f"| {hidden}, {output}, {batch} | {row} |", flush=True)
        del peer
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
