"""Stand-ins for GitHub: its runner's environment and log, and its API on loopback."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "made-up-token"
BOT = "github-actions[bot]"
REPOSITORY = "owner/passes"


def pull_request(base="0" * 40, source=REPOSITORY):
    head = {"repo": {"full_name": source}}
    return {"pull_request": {"number": 7, "base": {"sha": base}, "head": head}}


def environment(folder, api, event):
    (folder / "event.json").write_text(json.dumps(event))
    return {
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_OUTPUT": str(folder / "output"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_RUN_ID": "99",
        "GITHUB_SERVER_URL": api.url,
        "GITHUB_API_URL": api.url,
        "GITHUB_GRAPHQL_URL": f"{api.url}/graphql",
        "RUNNER_TEMP": str(folder),
        "no_proxy": "127.0.0.1",
    }


def outputs(folder):
    found = re.findall(r"(?s)(\w+)<<(\w+)\n(.*?)\n\2\n", (folder / "output").read_text())
    return {name: value for name, _, value in found}


class Command(NamedTuple):
    name: str
    properties: dict
    message: str


def commands(log):
    """The workflow commands that the runner would obey."""
    found, resume = [], None
    for line in map(str.strip, log.splitlines()):
        if resume:
            resume = None if line == resume else resume
        elif match := re.fullmatch(r"::([\w-]+) ?(.*?)::(.*)", line):
            if match[1] == "stop-commands":
                resume = f"::{match[3]}::"
                continue
            pairs = (pair.partition("=") for pair in match[2].split(",") if pair)
            found.append(Command(match[1], {k: unquote(v) for k, _, v in pairs}, unquote(match[3])))
    return found


class Api(HTTPServer):
    """The comments of pull request 7. Like GitHub, it lets a token edit anyone's."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.login, self.comments, self.requests = BOT, [], []
        self.statuses = {}
        """By method: a status that takes the place of REST's answer."""

    def add(self, login, body):
        user = login and {"login": login}
        self.comments.append({"id": len(self.comments), "user": user, "body": body})
        return self.comments[-1]

    def answer(self, method, url, content):
        issues = f"/repos/{REPOSITORY}/issues"
        if url.path == "/graphql":
            return 200, {"data": {"viewer": {"login": self.login}}}
        if method in self.statuses:
            return self.statuses[method], {"message": f"{TOKEN} may not do that"}
        if content and len(content["body"]) > 65_536:
            return 422, {}
        if (method, url.path) == ("GET", f"{issues}/7/comments"):
            size, page = (int(parse_qs(url.query)[name][0]) for name in ("per_page", "page"))
            return 200, self.comments[size * (page - 1) : size * page]
        if (method, url.path) == ("POST", f"{issues}/7/comments"):
            return 201, self.add(self.login, content["body"])
        if method == "PATCH" and url.path.startswith(f"{issues}/comments/"):
            comment = self.comments[int(url.path.rpartition("/")[2])]
            comment["body"] = content["body"]
            return 200, comment
        return 404, {}


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url, authorization = urlsplit(self.path), self.headers.get("Authorization")
        self.server.requests.append((url.path, authorization))
        status, reply = 401, {}
        if authorization == f"Bearer {TOKEN}":
            status, reply = self.server.answer(self.command, url, data and json.loads(data))
        self.send_response(status)
        self.send_header("Location", f"{self.server.url}/moved")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = serve

    def log_message(self, *_):
        pass
