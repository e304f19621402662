"""Usage: training.py SECONDS   For each model's name on standard input, prints `NAME NANOSECONDS`
for one PyTorch training step, averaged over that time. run.py drives it."""

import sys
import time
from collections.abc import Callable
from functools import cache

import torch

# Width, layers, sequences and their length.
MODELS = {"small": (128, 2, 8, 32), "large": (1024, 4, 32, 256)}
WORDS = 1000
WARM_UP_STEPS = 20


@cache
def trainer(name: str) -> Callable[[], None]:
    """A step uploads a pinned batch, trains a transformer on it, and reads the loss back."""
    width, layers, sequences, length = MODELS[name]
    layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True, device="cuda")
    model = torch.nn.Sequential(
        torch.nn.Embedding(WORDS, width, device="cuda"),
        torch.nn.TransformerEncoder(layer, layers),
        torch.nn.Linear(width, WORDS, device="cuda"),
    )
    optimiser = torch.optim.AdamW(model.parameters())

    def step() -> None:
        batch = torch.randint(WORDS, (sequences, length)).pin_memory().cuda(non_blocking=True)
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(batch).flatten(0, 1), batch.flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()

    for _ in range(WARM_UP_STEPS):
        step()
    return step


def nanoseconds_a_step(step: Callable[[], None], seconds: float) -> float:
    step()  # another process has had the caches
    start, steps, elapsed = time.perf_counter(), 0, 0.0
    while elapsed < seconds:
        step()
        steps, elapsed = steps + 1, time.perf_counter() - start
    return elapsed * 1e9 / steps


if __name__ == "__main__":
    for request in map(str.strip, sys.stdin):
        print(request, nanoseconds_a_step(trainer(request), float(sys.argv[1])), flush=True)
