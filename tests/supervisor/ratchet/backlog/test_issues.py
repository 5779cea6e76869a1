"""The real gh against a mock."""

import json

import pytest

from relay.supervisor.errors import RelayError
from relay.supervisor.github import read
from relay.supervisor.ratchet.backlog.formats.github import blockers
from relay.supervisor.ratchet.backlog.issues import import_issues, trust
from relay.supervisor.ratchet.backlog.order import TaskProgress, states
from relay.supervisor.ratchet.backlog.reading import parse_list, read_list
from relay.supervisor.report.tasks import TaskView, commands
from tests.github import HOST, REPO, Refusal


def issue(number, body=None, author="visitor", place="acme/shop", **more):
    url = f"http://{HOST}/{place}/issues/{number}"
    fields = {"number": number, "title": f"Issue {number}", "body": body, "html_url": url, "state": "open"}
    return fields | {"user": {"login": author}} | more


def test_an_import_has_every_page_and_every_blocker(github, tmp_path):
    github.rest["GET", f"{REPO}/issues"] = [
        issue(10, "Depends on #1, #11"),
        issue(11, "Blocked by #2"),
        issue(12, "Depends on acme/secret#10"),
        issue(13, issue_dependencies_summary={"total_blocked_by": 2}),
        issue(14, pull_request={}),
        *map(issue, range(15, 125)),
    ]
    github.rest["GET", f"{REPO}/issues/1"] = issue(1, state="closed")
    github.rest["GET", f"{REPO}/issues/2"] = issue(2)
    github.rest["GET", f"{REPO}/issues/13/dependencies/blocked_by"] = [issue(124), issue(15, place="acme/lib")]
    import_issues(tmp_path, ["good first", "r&d"], path := tmp_path / "issues.json")
    task_list = read_list(path)

    assert github.requests[0].query["labels"] == "good first,r&d" and len(task_list.tasks) == 114
    assert [task.after for task in task_list.tasks[:4]] == [
        ("11",),
        ("#2",),
        ("acme/secret#10",),
        ("124", "acme/lib#15"),
    ]
    assert list(states(task_list, TaskProgress()).values())[:5] == [*["blocked"] * 4, "todo"]


def test_only_a_writer_or_the_user_can_make_a_command_run(github, tmp_path):
    authors = "maintainer", "visitor", "visitor", "visitor"
    issues = [issue(n, f"Verify: `make {n}`", author) for n, author in enumerate(authors, 1)]
    github.rest["GET", f"{REPO}/issues"] = issues
    github.permit("maintainer", "write")
    github.permit("visitor", "read")
    path = tmp_path / "issues.json"

    def imported():
        import_issues(tmp_path, ["a"], path)
        return [task.verify for task in read_list(path).tasks]

    assert imported() == ["make 1", "", "", ""]
    for name in "23":
        trust(path, read_list(path).by_id[name])
    issues[2]["body"] = "Verify: `make something else`"
    assert imported() == ["make 1", "make 2", "", ""]

    before, github.refusals = path.read_bytes(), [Refusal(401, "Bad credentials")]
    with pytest.raises(RelayError, match=r"Bad credentials.*gh auth status"):
        imported()
    assert path.read_bytes() == before


def test_an_import_replaces_no_other_file(tmp_path):
    (path := tmp_path / "TODO.md").write_text("- [ ] mine\n")
    with pytest.raises(RelayError, match="--output"):
        import_issues(tmp_path, ["a"], path)


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("Depends on #1 (the API) and #2. See also #9", "#1 #2"),
        ("**Blocked by:**\r\n- #1 first\r\n- [ ] https://example.invalid/a/b/issues/2\r\n\r\nUnlike #9", "#1 #2"),
        ("### Dependencies\n\n#1-#3, c/d#4", "#1 #2 #3 c/d#4"),
        ("It depends on the weather.\nLike #9", ""),
    ],
)
def test_the_ways_to_name_a_blocker(body, names):
    assert sorted(blockers({"body": body, "url": "https://example.invalid/a/b/issues/7"})) == names.split()


def test_the_output_of_gh_issue_list(github, tmp_path):
    linked = [
        {"number": n, "state": state, "url": f"http://{HOST}/acme/shop/issues/{n}"}
        for n, state in ((1, "CLOSED"), (2, "OPEN"))
    ]
    node = {"number": 5, "title": "a", "body": "Verify: `make`", "blockedBy": {"nodes": linked, "totalCount": 2}}
    github.graphql["IssueList"] = {"repository": {"hasIssuesEnabled": True, "issues": {"nodes": [node]}}}
    printed = read(tmp_path, "issue", "list", "--json", "number,title,body,blockedBy")
    (task,) = parse_list(printed.encode(), "issues.json").tasks
    assert (task.after, task.verify, task.untrusted_verify) == (("#2",), "", "make")
    thirty = json.dumps([{"number": n, "title": "a"} for n in range(30)])
    assert "--limit" in parse_list(thirty.encode(), "issues.json").omissions[0]


def test_a_command_is_shown_with_nothing_hidden():
    task = TaskView("5", "a", "todo", untrusted_verify="true\nrm x\x1b[2K\u202e")
    assert commands(task) == ["Not run until `relay tasks trust 5`: true", "  rm x\\x1b[2K\\u202e"]
