"""Check that pip would install only wheels, on each platform and Python that we support.

pip takes the newest release even if it has to compile it. So the dependencies are resolved twice,
with and without that freedom, and must come out the same. Only metadata is downloaded.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

PYTHONS = ("3.11", "3.12", "3.13")
PLATFORMS = {
    "Windows": "x86_64-pc-windows-msvc",
    "Apple silicon": "aarch64-apple-darwin",
    "Intel Mac": "x86_64-apple-darwin",
    "Linux": "x86_64-manylinux_2_28",
}
OLDEST_MACOS = "13.0"
RESOLVE = (
    "uv pip compile pyproject.toml --extra gui --extra vendor --extra cluster "
    "--quiet --no-annotate --no-header --system-certs"
)


def resolve(platform, python, *options):
    target = ("--python-platform", PLATFORMS[platform], "--python-version", python)
    command = [sys.executable, "-m", *RESOLVE.split(), *target, *options]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    return set(subprocess.check_output(command, env=environment, text=True).split())


def check(target):
    wheels = resolve(*target, "--only-binary", ":all:")
    compiled = sorted(resolve(*target) - wheels)
    verdict = f"no wheel among {', '.join(compiled)}" if compiled else f"{len(wheels)} wheels"
    print("{}, Python {}:".format(*target), verdict, flush=True)
    return not compiled


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(check, product(PLATFORMS, PYTHONS)))
    sys.exit(0 if all(passed) else "Give those packages an upper bound in pyproject.toml.")
