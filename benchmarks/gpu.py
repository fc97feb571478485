"""The cases of `latency` that `--device cuda` applies to, on the CPU and on the GPU."""

from .latency import ours, past
from .runs import print_table

CASES = [(1_000, 12), (10_000, 12), (100_000, 12), (10_000, 200)]  # trials, parameters


def main() -> None:
    rows = []
    for trials, parameters in CASES:
        history = past(trials, parameters)
        for device in ("cpu", "cuda"):
            first, pair, *rest = ours(history, 128, device)
            rows.append([f"{trials:,}", parameters, device, pair, *map(round, (first, *rest))])
    heading = ["trials", "parameters", "device", "pair, ms", "first pair, ms", "`best`, ms"]
    print_table([*heading, "batch of 64, ms", "peak MB"], rows)


if __name__ == "__main__":
    main()
