"""Takes on the limits and the variables that it is given, and becomes the command."""

import json
import os
import resource
import sys
from contextlib import suppress

if __name__ == "__main__":
    limits, variables = json.loads(os.environ["DEPUTY_ENTER"])
    for name, value in limits.items():
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(getattr(resource, name), (value, value))
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123 - a slow import
        score.write("1000")
    os.nice(10)
    try:
        os.execvpe(sys.argv[1], sys.argv[1:], variables)
    except OSError as error:
        sys.exit(f"{sys.argv[1]} cannot be run: {error.strerror}. Outside the system's folders, mount it.")
