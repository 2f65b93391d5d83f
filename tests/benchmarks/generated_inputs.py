"""Many more awkward images than the tests have time for."""

import traceback

from tests.generated import check_generated_input


def main(seeds=range(10_000)):
    counts = {"Consistent": 0, "Rightly refused": 0, "Faults": 0}
    for seed in seeds:
        try:
            counts["Consistent" if check_generated_input(seed) else "Rightly refused"] += 1
        except Exception as error:
            counts["Faults"] += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(f"Seed {seed}: {place.filename}:{place.lineno}: {error!r:.200}", flush=True)
    print(f"| {' | '.join(counts)} |\n|---|---|---|\n| {' | '.join(map(str, counts.values()))} |")


if __name__ == "__main__":
    main()
