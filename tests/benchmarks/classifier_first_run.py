"""Importing, training and predicting in a new process, with an empty and a full compile cache."""

import os
import subprocess
import sys
import tempfile

PROGRAM = """
import time
import chromacell as cc
from tests.fields import disc_truth, painted, scribbles

truth = disc_truth((300, 300))
model = cc.train([painted(truth)], [scribbles(truth)])
model.predict(painted(truth, seed=1))
model.unfamiliar(painted(truth, seed=1))
print(time.process_time())
"""


def main():
    print("| Compile cache | CPU seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        for state in "Empty", "Full":
            seconds = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment)
            print(f"| {state} | {float(seconds):.1f} |")


if __name__ == "__main__":
    main()
