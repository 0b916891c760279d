"""The host's side of a training loop. A sleep stands for the wait for the GPU."""

import json
import random
import tempfile
import time

random.seed(0)
EXAMPLES = [{"tokens": [number] * 4, "tags": [[number], []]} for number in range(100_000)]
history = []


def load_batch():
    return [[[token] for token in each["tokens"]] for each in random.sample(EXAMPLES, 200)]


def save_checkpoint(step):
    with tempfile.TemporaryFile() as file:
        file.write(bytes(200_000) + str(step).encode())


def write_log(step):
    with tempfile.TemporaryFile("w") as file:
        json.dump({"step": step, "batches": len(history)}, file)


def evaluate():
    return sum(len(each["tokens"]) for each in EXAMPLES[:2000])


def train_step(step):
    history.append(load_batch())
    time.sleep(0.002)
    if step % 20 == 0:
        write_log(step)
    if step % 100 == 0:
        evaluate()
    if step % 150 == 0:
        save_checkpoint(step)


if __name__ == "__main__":
    times = []
    for step in range(600):
        start = time.perf_counter()
        train_step(step)
        times.append(time.perf_counter() - start)
    print(f"median step {sorted(times)[300] * 1e3:.1f} ms, slowest {max(times) * 1e3:.1f} ms")
