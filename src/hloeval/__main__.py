"""`python -m hloeval` is `evaluate`."""

import sys

from hloeval.evaluator.cli.main import main

sys.exit(main())
