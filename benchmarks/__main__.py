"""python -m benchmarks [targets] [scaling]: prints the tables of docs/performance.md."""

import sys
import tempfile
from pathlib import Path

from benchmarks import scaling, targets

PARTS = {"targets": targets.run, "scaling": scaling.run}

for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        PARTS[name](Path(folder))
