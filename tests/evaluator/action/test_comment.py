from dataclasses import replace

import pytest
from github_runner import BOT, TOKEN, pull_request
from markdown_it import MarkdownIt
from stored_results import document, result

from hloeval.evaluator.report.formats import render


@pytest.fixture
def comment(step, tmp_path):
    def comment(report="a report", **inputs):
        (tmp_path / "report.md").write_text(report, encoding="utf-8")
        return step("comment", folder=tmp_path, **inputs)

    return comment


def test_one_comment_is_kept_for_each_name(comment, api):
    for _ in range(130):
        api.add("someone", "talk")
    assert (
        comment("first") == comment("other", name="hloeval --> 2") == comment("second") == (0, [])
    )
    ours, other = (each["body"] for each in api.comments[130:])
    assert ours.endswith("/owner/passes/actions/runs/99)\n\nsecond")
    assert other.endswith("other")
    assert other.count("-->") == 1


@pytest.mark.parametrize("login", [BOT, "an-app[bot]"])
def test_no_comment_of_another_author_or_tool_is_edited(login, comment, api):
    api.login = login
    comment()
    marked = api.comments.pop()["body"]
    for author in {"someone", None, BOT} - {login}:
        api.add(author, marked)
    api.add(login, f"another tool quotes\n{marked}")
    before = [dict(each) for each in api.comments]
    comment("new")
    assert api.comments[:-1] == before
    assert api.comments[-1]["body"].endswith("new")


@pytest.mark.parametrize(
    ("source", "statuses", "level", "words"),
    [
        ("fork/passes", {"POST": 403}, "notice", "read-only"),
        ("owner/passes", {"POST": 403}, "warning", "pull-requests: write"),
        ("owner/passes", {"GET": 502}, "warning", "status 502"),
        ("owner/passes", {"GET": 200}, "warning", "not as expected"),
    ],
)
def test_a_refusal_is_explained_and_fails_nothing(source, statuses, level, words, comment, api):
    api.statuses = statuses
    status, (said,) = comment(event=pull_request(source=source))
    assert (status, said.name, api.comments) == (0, level, [])
    assert words in said.message


def test_the_token_follows_no_redirect(comment, api):
    api.statuses = {"GET": 302}
    comment()
    assert api.requests[-1] == ("/moved", None)


def test_a_malformed_token_is_not_shown(comment, api):
    status, (said,) = comment(token=f"{TOKEN}\nmore")
    assert (status, said.name, api.requests) == (2, "error", [])


@pytest.mark.parametrize("inputs", [{"event": {"before": "0" * 40}}, {"comment": "false"}])
def test_a_push_or_a_wish_for_none_asks_nothing_of_github(inputs, step, api):
    assert step("comment", **inputs) == (0, [])
    assert not api.requests


def test_a_long_report_is_cut_where_it_sets_no_text_free(comment, api):
    failed = result("a", "error", fault="pass")
    run = document(*(replace(failed, program=f"{'*é* ' * 100}{n}") for n in range(200)))
    assert comment(render("markdown", [run])) == (0, [])
    (posted,) = api.comments
    assert "cut short" in posted["body"]
    assert "<em>" not in MarkdownIt().enable("table").render(posted["body"])
