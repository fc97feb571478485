"""Each module with a `main` is one command: python -m benchmarks.NAME"""

import os

# One thread each, set before any library loads, so that processes do not fight over cores.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
