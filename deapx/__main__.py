"""``python -m deapx``, which is the ``deapx`` command."""

import sys

from deapx.cli import main

if __name__ == "__main__":
    sys.exit(main())
