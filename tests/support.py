"""Real repositories, and the real `relay` command run in them."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from relay.supervisor.harness.registry import CLIS
from tests import forked

REPOSITORY = Path(__file__).parent.parent
FIXTURES = REPOSITORY / "fixtures"
RELAY = str(Path(sys.executable).with_name("relay"))
ORIGINAL_ENVIRONMENT = dict(os.environ)
CODING_CLIS = tuple(name for name, cli in CLIS.items() if cli.PROGRAM)


def clean_environment(home):
    """Built from nothing. Its PATH leaves out every folder that holds a coding CLI."""
    folders = [str(Path(sys.executable).parent), *ORIGINAL_ENVIRONMENT["PATH"].split(os.pathsep)]
    links = home / "bin"
    links.mkdir(parents=True, exist_ok=True)
    kept = [folder for folder in folders if not any(Path(folder, cli).exists() for cli in CODING_CLIS)]
    for tool in ("git", "node", "npm", "make", "sh", "bash", "env", "cat", "sleep"):
        found = shutil.which(tool, path=ORIGINAL_ENVIRONMENT["PATH"])
        if found and not shutil.which(tool, path=os.pathsep.join(kept)) and not (links / tool).exists():
            (links / tool).symlink_to(found)
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    path = os.pathsep.join([*kept, str(links)])
    return {
        "HOME": str(home),
        "PATH": path,
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "SHELL": "/bin/sh",
        # A sample project's pytest would spend most of its time loading this suite's plugins.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


def wait_for(condition, what="the condition", timeout=240):
    limit = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < limit, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def checked(done, code):
    done.output = done.stdout + done.stderr
    assert "Traceback" not in done.stderr and "bug in Relay" not in done.stderr, done.output
    assert code is None or done.returncode == code, f"exit {done.returncode}, not {code}:\n{done.output}"
    return done


class Project:
    def __init__(self, root, files=None):
        self.root = root
        self._started = []
        root.mkdir(parents=True)
        self.git("init", "-q")
        self.commit(files or {"README.md": "A project.\n"})

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.root, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
            if content.startswith("#!"):
                path.chmod(0o755)

    def read(self, name):
        return (self.root / name).read_text()

    def commit(self, files):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-qm", "Change " + ", ".join(list(files)[:3]))
        return self.git("rev-parse", "HEAD")

    def configure(self, goal="Lower the number in score.txt.", **config):
        """Write relay.json and gauntlet/ as a user would."""
        self.write(
            {
                "relay.json": json.dumps({"version": 1, **config}, indent=2),
                "gauntlet/.gitignore": "*\n!brief.md\n!criteria.md\n",
                "gauntlet/brief.md": f"{goal}\n",
                "gauntlet/criteria.md": "- `cat score.txt` prints a lower number.\n",
            }
        )

    def edit_config(self, **sections):
        config = json.loads(self.read("relay.json"))
        for key, value in sections.items():
            config[key] = {**config.get(key, {}), **value} if isinstance(value, dict) else value
        self.write({"relay.json": json.dumps(config, indent=2)})

    def relay(self, *args, code=0, cwd=None, env=None, stdin=None):
        """Run to the end, in a fork unless `env` or `stdin` is given. `code=None` accepts any exit code."""
        if env is None and stdin is None:
            return checked(forked.relay(cwd or self.root, *args), code)
        done = subprocess.run(
            [RELAY, *map(str, args)],
            cwd=cwd or self.root,
            env={**os.environ, **(env or {})},
            input=stdin or "",
            capture_output=True,
            text=True,
        )
        return checked(done, code)

    def start(self, *args, env=None):
        """Run in the background, with stderr joined to stdout."""
        process = subprocess.Popen(
            [RELAY, *map(str, args)],
            cwd=self.root,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def end_started(self):
        for process in self._started:
            if process.poll() is None:
                process.kill()
            process.wait()
            process.stdout.close()

    def status(self):
        return json.loads(self.relay("status", "--json").stdout)

    @property
    def sessions(self):
        return read_lines(self.root / "gauntlet/relay/relay.jsonl")

    def ledger(self, kind=None):
        return [line for line in read_lines(self.root / "gauntlet/ledger.jsonl") if kind in (None, line["kind"])]

    @property
    def champion(self):
        return json.loads(self.read("gauntlet/champion.json"))
