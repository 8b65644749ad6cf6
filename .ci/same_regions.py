"""same_regions.py EXPECTED FOUND: do two folders of v3 captures have the same regions, equally often?"""

import json
import sys
from collections import Counter
from pathlib import Path


def occurrences(root: Path) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for index in root.glob("*/index.json"):
        for entry in json.loads(index.read_text())["captured"]:
            counts[index.parent.name, entry["hash"]] += entry["occurrences"]
    return counts


expected, found = (occurrences(Path(root)) for root in sys.argv[1:])
print(f"{sum(found[region] == count for region, count in expected.items())} of {len(expected)} regions found")
sys.exit(not expected or found != expected)
