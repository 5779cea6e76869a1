"""`relay pr`, with the real gh and git, a mock of GitHub, and a folder for a remote."""

import json
import os
import pty
import shutil
import subprocess
import sys
from functools import partial

import pytest

from relay.supervisor.ratchet.deliver.forge import Description, PullRequest, Remote, how_to_open, push, unpushed
from relay.supervisor.store.git import Git
from tests import forked
from tests.backlog import BUILD, review
from tests.github import HOST, RATE_LIMIT, REPO, Refusal


class Pulls:
    """The pull requests of acme/shop, whose branches are in `remote`."""

    def __init__(self, mock, project, remote, owner="acme"):
        self.all, self.remote, self.threads, self.reviews, self._mock = [], remote, {}, {}, mock
        url = f"http://{HOST}/{owner}/shop.git"
        project.git("init", "-q", "--bare", str(remote))
        project.git("remote", "add", "origin", url)
        project.git("config", f"url.{remote}.pushInsteadOf", url)
        project.git("push", "-q", "origin", "main")
        repository = {"id": "R", "name": "shop", "owner": {"login": "acme"}, "url": f"http://{HOST}/acme/shop"}
        mock.graphql |= {
            "RepositoryInfo": {"repository": repository | {"defaultBranchRef": {"name": "main"}}},
            "PullRequestForBranch": {"repository": {"pullRequests": {"nodes": []}}},
            "PullRequestList": self._list,
            "PullRequestCreate": self._create,
            "ReviewThreads": partial(self._paged, "reviewThreads", self.threads),
            "Reviews": partial(self._paged, "reviews", self.reviews),
        }

    def git(self, *args):
        return subprocess.check_output(["git", "-C", self.remote, *args], text=True).strip()

    def squash(self, one):
        """As a maintainer does who adds a commit to the branch first."""
        head = self.git("commit-tree", f"{one['headRefName']}^{{tree}}", "-p", one["headRefName"], "-m", "Theirs")
        tree = self.git("merge-tree", "--write-tree", "main", head)
        self.git("update-ref", "refs/heads/main", self.git("commit-tree", tree, "-p", "main", "-m", "Squashed"))
        self.git("update-ref", f"refs/heads/{one['headRefName']}", head)
        one.update(state="MERGED", merged=head)

    def _list(self, request):
        found = [one for one in self.all if one["headRefName"] == request.body["variables"]["headBranch"]]
        nodes = [one | {"headRefOid": one.get("merged") or self.git("rev-parse", one["headRefName"])} for one in found]
        return {"repository": {"pullRequests": {"nodes": nodes}}}

    def _create(self, request):
        given, number = request.body["variables"]["input"], len(self.all) + 1
        owner, _, branch = given["headRefName"].rpartition(":")
        made = given | {"number": number, "url": f"http://{HOST}/acme/shop/pull/{number}", "state": "OPEN"}
        made |= {"headRefName": branch, "headRepositoryOwner": {"login": owner or "acme"}}
        self.all.append(made)

        def change(request):
            made.update({"baseRefName" if key == "base" else key: value for key, value in request.body.items()})
            made["state"] = made["state"].upper()
            return {}

        self._mock.rest["PATCH", f"{REPO}/pulls/{number}"] = change
        return {"createPullRequest": {"pullRequest": {"id": "P", "url": made["url"]}}}

    def _paged(self, name, by_number, request):
        """One to a page."""
        asked = request.body["variables"]
        nodes, at = by_number.get(asked["number"], []), int(asked.get("endCursor") or 0)
        page = {"hasNextPage": at + 1 < len(nodes), "endCursor": str(at + 1)}
        return {"repository": {"pullRequest": {name: {"pageInfo": page, "nodes": nodes[at : at + 1]}}}}


def reviewed(who, text, state="CHANGES_REQUESTED"):
    """Everybody but bob may push."""
    author = {"__typename": "Bot" if "[bot]" in who else "User", "login": who}
    said = {"id": text, "url": "URL", "body": text, "state": state}
    return said | {"author": author, "authorCanPushToRepository": who != "bob"}


def thread(commit, path, *said, resolved=False):
    common = {"diffHunk": "@@\n+built", "originalCommit": {"oid": commit}}
    reviews = [reviewed(who, text, "SUBMITTED") for who, text in said]
    comments = [one | common | {"pullRequestReview": one} for one in reviews]
    place = {"path": path, "originalLine": 1, "diffSide": "RIGHT"}
    return place | {"isResolved": resolved, "comments": {"nodes": comments}}


def type_in(answer):
    """For a process that is about to ask at a terminal."""
    outer, inner = pty.openpty()
    os.write(outer, answer)
    sys.stdin = os.fdopen(inner)


def test_a_fork_proposes_the_champion_and_keeps_its_description_true(scripted, github, tmp_path):
    pulls = Pulls(github, scripted, tmp_path / "remote.git", owner="me")
    scripted.commit({"private.txt": ""})
    scripted.write({".git/hooks/pre-push": f"#!/bin/sh\ncat score.txt > {tmp_path}/hooked; touch litter\n"})
    scripted.plan("score 90", "score 80").run()
    branch = scripted.git("branch", "--show-current")
    shown = scripted.relay("pr", "--dry-run").stdout
    assert "1 unpushed commit" in shown and shown.index("Change private.txt") < shown.index("git push origin")
    declined = forked.relay(scripted.root, "pr", prepare=partial(type_in, b"\n"))
    assert "Push them too?" in declined.stdout and "Nothing was pushed" in declined.stderr and declined.returncode == 1
    assert pulls.git("branch") == "* main" and not github.requests

    create, github.graphql["PullRequestCreate"] = github.graphql["PullRequestCreate"], Refusal(502, "Down")
    assert "finishes the rest" in forked.relay(scripted.root, "pr", prepare=partial(type_in, b"y\n")).stderr
    github.graphql["PullRequestCreate"] = create
    assert "pull/1" in scripted.relay("pr").stdout
    (made,) = pulls.all
    assert (made["headRepositoryOwner"]["login"], made["baseRefName"]) == ("me", "main") and "Round 2" in made["body"]
    assert (tmp_path / "hooked").read_text() == "80\n" and not (scripted.root / "litter").exists()

    scripted.git("revert", "--no-edit", "HEAD")
    scripted.relay("pr")
    assert pulls.git("rev-parse", branch) == scripted.git("rev-parse", "HEAD") and len(pulls.all) == 1
    assert "Round 1" in made["body"] and "Round 2" not in made["body"] and "| 80 |" not in made["body"]

    made["body"] = edited = f"Closes #5. {made['body']}"
    assert "still closes #5" in scripted.relay("pr").stdout and made["body"] == edited

    pulls.squash(made)
    assert "is merged already" in scripted.relay("pr").stdout and len(pulls.all) == 1
    pulls.git("branch", "-D", branch)
    assert "is merged already" in scripted.relay("pr").stdout and pulls.git("branch") == "* main"
    scripted.commit({"later.txt": ""})
    assert "pull/2" in scripted.relay("pr").stdout


def test_another_host_gets_the_branch_and_the_users_own_text(scripted, github, tmp_path, monkeypatch):
    monkeypatch.delenv("GH_REPO")
    scripted.git("init", "-q", "--bare", "../remote.git")
    scripted.git("remote", "add", "mine", "../remote.git")
    scripted.plan("score 90").run()
    scripted.write({"gauntlet/pull-request.md": "# Mine\n\nMy words.\n"})
    scripted.relay("amend")
    said = scripted.relay("pr").stdout
    assert "Open a request to merge it into main" in said and not github.requests
    assert scripted.read(said.split()[-1].rstrip(".")) == "# Mine\n\nMy words.\n"
    assert scripted.git("ls-remote", "mine").split()[0] == scripted.champion["commit"]


def test_issues_are_split_stacked_reworked_and_withdrawn(scripted, github, tmp_path):
    """Issue 3 needs the files of 1 and 2, and only its Verify command shows that."""
    proofs = {1: "test -f 1.txt", 2: "test -f 2.txt", 3: "cat 1.txt 2.txt 3.txt", 4: "test -f 4.txt"}
    issues = [{"number": n, "title": f"Part {n}", "body": "", "verify": proof} for n, proof in proofs.items()]
    scripted.commit({"issues.json": json.dumps(issues)})
    pulls = Pulls(github, scripted, tmp_path / "remote.git")
    steps = [*[BUILD] * 4, "usage 1000 0.1; echo better > 1.txt; submit"]
    scripted.plan(*steps, judge={}, tasks="issues.json", caps={"rounds": 9})
    scripted.steps("reviewer", rest=review(True))
    scripted.run()
    assert "- Closes #1\n- Closes #2\n- Closes #3\n- Closes #4\n" in scripted.read("gauntlet/pull-request.md")
    objects = scripted.git("count-objects")
    assert scripted.relay("pr", "--split", "--dry-run").stdout.count("on top of main") == 4
    assert scripted.git("count-objects") == objects

    scripted.relay("pr", "--split")
    first, second, third, fourth = (one["headRefName"] for one in pulls.all)
    assert [one["baseRefName"] for one in pulls.all] == ["main", "main", second, "main"]
    assert pulls.git("diff", "--name-only", "main", third).split() == ["1.txt", "2.txt", "3.txt"]
    assert pulls.git("diff", "--name-only", "main", fourth) == "4.txt"
    assert all(one["body"].count("Closes") == 1 and f"Closes #{one['number']}" in one["body"] for one in pulls.all)

    tip, untouched = pulls.git("rev-parse", first, second).split()
    pulls.threads[1] = [
        thread(tip, "1.txt", ("ann", "Settled"), resolved=True),
        thread(tip, "1.txt", ("bob", "Unasked")),
        thread(tip, "1.txt", ("ann", "Improve"), ("bob", "Unasked too"), ("ann[bot]", "Unasked three")),
    ]
    said = scripted.relay("pr", "--feedback").stdout
    assert said.count("to be reworked") == 1 and "Round 1 is" in said and "comments of ann[bot]" in said
    scripted.run()
    assert "ann wrote: Improve" in scripted.prompt(5) and "Unasked" not in scripted.prompt(5)
    assert "no new unresolved comment" in scripted.relay("pr", "--feedback").stdout

    scripted.relay("drop", "4", "--reason", "Not now.")
    assert "Closes #4" not in scripted.read("gauntlet/pull-request.md")
    scripted.relay("pr", "--split")
    assert [one["state"] for one in pulls.all] == ["OPEN", "OPEN", "OPEN", "CLOSED"]
    assert [pulls.git("show", f"{name}:1.txt") for name in (first, third)] == ["better"] * 2
    assert pulls.git("rev-parse", second) == untouched


def test_rounds_that_conflict_are_stacked_and_nobodys_commit_is_overwritten(scripted, github, tmp_path):
    pulls = Pulls(github, scripted, tmp_path / "remote.git")
    scripted.plan("score 90", "score 80").run()
    taken = f"{scripted.git('branch', '--show-current')}-round-1"
    pulls.git("branch", taken, theirs := pulls.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Theirs"))
    assert "waits for a branch that failed" in scripted.relay("pr", "--split", code=1).stdout
    assert pulls.git("rev-parse", taken) == theirs and not pulls.all

    pulls.git("branch", "-D", taken)
    scripted.relay("pr", "--split")
    assert [one["baseRefName"] for one in pulls.all] == ["main", taken]

    pulls.all[0]["state"] = "CLOSED"
    pulls.all.pop()
    assert f"since it builds on {taken}" in scripted.relay("pr", "--split").stdout and len(pulls.all) == 1


def test_a_fork_splits_answers_a_review_and_leaves_out_what_is_merged(scripted, github, tmp_path):
    """One folder stands for both repositories."""
    pulls = Pulls(github, scripted, tmp_path / "remote.git", owner="me")
    steps = "score 90", "score 80", "score 85", "score 70"
    scripted.plan(*steps, caps={"rounds": 2}).steps("reviewer", rest=review(True))
    scripted.run()
    create, github.graphql["PullRequestCreate"] = github.graphql["PullRequestCreate"], RATE_LIMIT
    refused = scripted.relay("pr", "--split", code=1)
    assert "rate limit" in refused.stderr and "round-2" in refused.stderr.partition("Not done")[2]
    github.graphql["PullRequestCreate"] = create
    scripted.relay("pr", "--split")
    first, second = pulls.all
    assert [(one["headRepositoryOwner"]["login"], one["baseRefName"]) for one in pulls.all] == [("me", "main")] * 2
    assert f"builds on `{first['headRefName']}`" in second["body"]

    settled = reviewed("cat", "Settled"), reviewed("cat", "Fine", "APPROVED")
    pulls.reviews[2] = [reviewed("ann", "Too low."), reviewed("bob", "Unasked"), *settled, reviewed("ann", "")]
    said = scripted.relay("pr", "--feedback").stdout
    assert said.count("to be reworked") == 1 and "Round 2 is" in said and "ann wrote: Too low." in said
    scripted.run("--max-rounds", 3)
    scripted.relay("pr", "--split")

    first.update(state="MERGED")
    pulls.squash(second)
    assert scripted.relay("pr", "--split").stdout.count("is merged already") == 2 and len(pulls.all) == 2
    scripted.git("fetch", "-q", str(pulls.remote), "main:main", "main:refs/remotes/origin/main")
    scripted.relay("sync")
    scripted.relay("rework", "2", "Lower after all.")
    scripted.run("--max-rounds", 4)
    scripted.relay("pr", "--split")
    assert [one["headRefName"] for one in pulls.all[2:]] == [second["headRefName"]]
    assert pulls.git("log", "--format=%s", f"main..{second['headRefName']}") == "attempt 4"


def test_a_round_that_was_signed_afterwards_is_still_no_commit_of_the_users(project):
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    won = project.commit({"won": ""})
    project.git("commit", "-q", "--amend", "--no-edit", "--date=2020-01-01T00:00")
    theirs = project.commit({"theirs": ""})
    assert unpushed(Git.discover(project.root), theirs, [won]) == [f"{theirs[:12]} Change theirs"]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_large_files_go_along_from_the_clone(project, tmp_path):
    project.git("init", "-q", "--bare", "../remote.git")
    project.git("remote", "add", "origin", f"file://{tmp_path}/remote.git")
    project.git("lfs", "install", "--local")
    commit = project.commit({".gitattributes": "*.bin filter=lfs -text\n", "weights.bin": "heavy"})
    push(Git.discover(project.root), Remote("origin"), commit, "topic")
    assert [path.read_text() for path in tmp_path.glob("remote.git/lfs/objects/*/*/*")] == ["heavy"]
    assert project.git("rev-parse", "origin/topic") == commit


@pytest.mark.parametrize(
    "url",
    ["git@gitlab.example:a/b/c.git", "ssh://git@gitlab.example:2222/a/b/c", "https://me:pw@GitLab.example/a/b/c.git/"],
)
def test_a_merge_request_gets_its_address(url):
    said = how_to_open(Remote.at("origin", "/a/folder", url), "relay/x", "main")
    assert "https://gitlab.example/a/b/c/-/merge_requests/new?merge_request%5Bsource_branch%5D=relay%2Fx&" in said


def test_only_untouched_text_gives_way_and_the_users_only_to_theirs():
    ours, theirs = Description("T", "One\nTwo"), Description("T", "Mine", is_users=True)

    def sent(body, title="T"):
        rest = {"number": 1, "url": "", "state": "OPEN", "baseRefName": "", "headRefOid": ""}
        return PullRequest(title=title, body=body, headRepositoryOwner=None, **rest)

    assert sent(ours.marked.replace("\n", "\r\n")).gives_way_to(ours) and sent(theirs.marked).gives_way_to(theirs)
    for kept in (sent(theirs.marked), sent(ours.marked, "Renamed"), sent(f"{ours.marked}More"), sent("Older")):
        assert not kept.gives_way_to(ours)
