"""Run every benchmark, and rewrite its tables in the docs: `python -m benchmarks DATA_FOLDER`."""

import subprocess
import sys
from pathlib import Path

if len(sys.argv) != 2:
    sys.exit(__doc__)
for script in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    if '__name__ == "__main__"' in script.read_text():
        subprocess.run([sys.executable, "-m", f"benchmarks.{script.stem}", sys.argv[1]], check=True)
