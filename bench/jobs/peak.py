"""peak.py FILE PROGRAM ARGUMENT...: runs it, and writes its time and peak resident size to FILE.

Linux starts a program's peak at the size of the process that forked it, which must be small.
"""

import json
import os
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
    figures = {"seconds": time.perf_counter() - start, "peak_bytes": 1024 * usage.ru_maxrss}
    Path(sys.argv[1]).write_text(json.dumps(figures))
    sys.exit(os.waitstatus_to_exitcode(status))
