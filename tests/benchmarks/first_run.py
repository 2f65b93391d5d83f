"""The demo in a new process, with an empty and a full compile cache."""

import os
import subprocess
import sys
import tempfile
import time


def main():
    print("| Compile cache | `chromacell demo --out`, seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        for state in "Empty", "Full":
            command = [sys.executable, "-m", "chromacell", "demo", "--out", f"{folder}/{state}"]
            start = time.perf_counter()
            subprocess.run(command, env=environment, check=True, capture_output=True)
            print(f"| {state} | {time.perf_counter() - start:.1f} |")


if __name__ == "__main__":
    main()
