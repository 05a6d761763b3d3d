"""What a datasketch user would write in place of `twinsift dedupe IN.csv -o OUT.csv`."""

import csv
import sys
from pathlib import Path

from datasketch import MinHash, MinHashLSH

index = MinHashLSH(threshold=0.8, num_perm=128)
source, target = map(Path, sys.argv[1:])
with source.open(newline="") as given, target.open("w", newline="") as kept:
    rows = csv.DictReader(given)
    writer = csv.DictWriter(kept, rows.fieldnames)
    writer.writeheader()
    for number, row in enumerate(rows):
        words = row["text"].lower().split()
        sketch = MinHash(num_perm=128)
        starts = range(max(1, len(words) - 4))
        sketch.update_batch([" ".join(words[at : at + 5]).encode() for at in starts])
        if not index.query(sketch):
            index.insert(number, sketch)
            writer.writerow(row)
