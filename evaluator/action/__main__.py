"""Evaluating runs a pull request's code, so it is a step apart from the one that has the token."""

import sys

from hloeval.common.errors import UserError
from hloeval.evaluator.action.comment import comment_step
from hloeval.evaluator.action.evaluation import evaluation_step
from hloeval.evaluator.action.runner import issue
from hloeval.evaluator.results.records import Status

_STEPS = {"evaluate": evaluation_step, "comment": comment_step}


def main(step: str) -> int:
    try:
        return _STEPS[step]()
    except UserError as error:
        issue("error", str(error))
        return Status.USAGE


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
