"""Run every benchmark, or the named ones, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

from tests.shared_data import DATA

PROGRAMS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef main(" in path.read_text("utf-8")
)

if not DATA.is_dir():
    sys.exit(f"The benchmarks need the images in {DATA}.")
if unknown := set(sys.argv[1:]) - set(PROGRAMS):
    sys.exit(f"There is no benchmark named {unknown.pop()}. Choose from {', '.join(PROGRAMS)}.")
failed = []
for name in sys.argv[1:] or PROGRAMS:
    print(f"\n## {name}\n", flush=True)
    if subprocess.call([sys.executable, "-m", f"tests.benchmarks.{name}"]):
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
