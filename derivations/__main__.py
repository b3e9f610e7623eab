"""Rebuild the outputs: all of them, or those whose names contain one of the arguments."""

import sys

from . import outputs

if __name__ == "__main__":
    for path, make in outputs().items():
        if any(word in path.name for word in sys.argv[1:] or [""]):
            result = make()
            if isinstance(result, str):
                path.write_text(result, "utf-8")
            else:
                result.savefig(path, dpi=130)
            print(path.name)
