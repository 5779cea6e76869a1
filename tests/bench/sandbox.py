"""What the sandbox adds to the start and end of one process."""

import os
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.process.messages import Spawn
from relay.supervisor.process.policy import Grant
from relay.supervisor.process.runner import Monitor
from relay.supervisor.process.watcher import Activity
from tests.bench.rig import repository
from tests.confined import confined, plant

RUNS = 40
HOME = (
    *(f"{folder}/file" for folder in (".ssh", ".aws", ".gnupg", ".docker", ".config/gh", ".codex", ".cargo")),
    *(f".claude/{name}" for name in ("settings.json", ".credentials.json", "skills/a", "agents/a", "plugins/a")),
)


def measure():
    for name in HOME:
        plant(Path.home() / name, "{}")
    figures = []
    with repository(200) as project, confined(project) as box:
        out, grant = project.root.with_name("out"), Grant(needs=CLIS["claude"].needs(HarnessConfig(), os.environ))
        spawn = replace(Spawn(["true"], box.clone.path, dict(os.environ), None, out, out, "bench", 1, []), grant=grant)

        def seconds(unconfined):
            began = time.perf_counter()
            ended, _ = box.runner.follow(spawn, Monitor(Activity("command", "")), unconfined=unconfined)
            assert ended.exit_code == 0
            return time.perf_counter() - began

        for name, network in (("open", None), ("limited", ["example.org"])):
            box.configure(network=network)
            added = median(seconds(False) - seconds(True) for _ in range(RUNS))
            figures.append(
                (f"milliseconds that the sandbox adds to a start, with the network {name}", added * 1000, None)
            )
    return figures
