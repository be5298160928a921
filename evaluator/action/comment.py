"""The step that keeps one comment on the pull request up to date."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from hloeval.common.errors import UserError
from hloeval.evaluator.action import runner
from hloeval.evaluator.action.evaluation import REPORT
from hloeval.evaluator.report.markdown import fitted
from hloeval.evaluator.results.records import Status

_LONGEST_COMMENT = 65_536
_PAGE = 100
_TIMEOUT_SECONDS = 30
_REFUSALS = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_STILL = "The report is in the job's summary."


def comment_step() -> int:
    """A comment that cannot be written does not fail the job: the evaluation alone decides."""
    if not runner.is_on("comment") or not (number := runner.event("pull_request", "number")):
        return Status.OK
    token = runner.given("token")
    if not (token and token.isascii() and token.isprintable()):
        raise UserError("the input token is empty, or is no token.")
    marker = f"<!-- hloeval {quote(runner.given('name'), safe='')} -->\n"
    body = _body(marker)
    # A failure is told by its kind alone, as the text of a reply could repeat the token.
    try:
        _GitHub(token).keep_comment(int(number), marker, body)
    except HTTPError as error:
        _explain_status(error.code)
        error.close()
    except (OSError, HTTPException):
        runner.issue("warning", f"No comment: GitHub could not be reached. {_STILL}")
    except (ValueError, LookupError, TypeError):
        runner.issue("warning", f"No comment: GitHub's reply was not as expected. {_STILL}")
    return Status.OK


def _body(marker: str) -> str:
    place = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}"
    link = f"[The run, with its HTML report and reproducers]({place.format_map(os.environ)})\n\n"
    report = (Path(runner.given("folder")) / REPORT).read_text(encoding="utf-8")
    # The link comes first: a report that is cut may end within a block of code.
    return marker + link + fitted(report, _LONGEST_COMMENT - len((marker + link).encode()))


def _explain_status(status: int) -> None:
    source = runner.event("pull_request", "head", "repo", "full_name")
    if status not in _REFUSALS:
        runner.issue("warning", f"No comment: GitHub answered with status {status}. {_STILL}")
    elif source != os.environ["GITHUB_REPOSITORY"]:
        runner.issue("notice", f"No comment: a fork's token is read-only. {_STILL}")
    else:
        runner.issue("warning", f"No comment: the token lacks `pull-requests: write`. {_STILL}")


@dataclass(frozen=True)
class _GitHub:
    token: str = field(repr=False)

    def keep_comment(self, number: int, marker: str, body: str) -> None:
        issues = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}/issues".format_map(os.environ)
        login = self._login()
        for comment in self._pages(f"{issues}/{number}/comments"):
            # Anyone can write the marker, and the token may edit anyone's comment.
            author = (comment["user"] or {}).get("login")
            if author == login and (comment["body"] or "").startswith(marker.rstrip()):
                self._call("PATCH", f"{issues}/comments/{int(comment['id'])}", {"body": body})
                return
        self._call("POST", f"{issues}/{number}/comments", {"body": body})

    def _login(self) -> str:
        """REST's /user refuses a workflow's token, while GraphQL answers for every kind."""
        reply = self._call("POST", os.environ["GITHUB_GRAPHQL_URL"], {"query": "{viewer{login}}"})
        return str(reply["data"]["viewer"]["login"])

    def _pages(self, url: str) -> Iterator[dict[str, Any]]:
        for page in count(1):
            entries = self._call("GET", f"{url}?per_page={_PAGE}&page={page}")
            yield from entries
            if len(entries) < _PAGE:
                return

    def _call(self, method: str, url: str, content: dict[str, str] | None = None) -> Any:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "hloeval",
        }
        data = None if content is None else json.dumps(content).encode()
        request = Request(url, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
            return json.load(reply)
