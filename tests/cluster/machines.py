"""A real Slurm with two nodes and a real sshd, from keys and settings that are made in a scratch folder.

The daemons see an empty folder in place of `near`, where the tests keep their projects: no file system is shared.
"""

import os
import shutil
import socket
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support import wait_for

NODES = ("node1", "node2")
GPUS_PER_NODE = 2
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


def kill_tree(processes):
    """All are stopped first, so that none can react to the death of another."""
    members = []
    for process in processes:
        with suppress(psutil.Error):
            members += [process, *process.children(recursive=True)]
    for action in (psutil.Process.suspend, psutil.Process.kill):
        for member in members:
            with suppress(psutil.Error):
                action(member)


class Daemons:
    def __init__(self, folder, near):
        self.folder, self.near = folder, near
        self.env = {"PATH": SYSTEM_PATH}
        self.running = {}
        folder.mkdir(parents=True)

    def start(self, name, *argv):
        """It gets mounts and a host name of its own, and everything that it starts stays below it."""
        hide = (
            f'hostname {name} && mount -t tmpfs none "$0" && mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
        )
        reaper = [sys.executable, "-c", _REAPER]
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                ["unshare", "--mount", "--uts", "sh", "-c", hide, self.near, *reaper, *argv],
                env=self.env,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def processes(self, name):
        return psutil.Process(self.running[name].pid).children(recursive=True)

    def kill(self, name):
        daemon = self.running.pop(name)
        kill_tree([psutil.Process(daemon.pid)])
        daemon.wait()

    def close(self):
        for name in list(self.running):
            self.kill(name)


# Slurm's steps detach themselves. Under a subreaper they stay in their node's tree, so that a test can kill it whole.
_REAPER = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
subprocess.Popen(sys.argv[1:])
while True:
    os.wait()
"""


class Slurm(Daemons):
    def __init__(self, folder, near):
        super().__init__(folder, near)
        self.settings = folder / "slurm.conf"
        self.env["SLURM_CONF"] = str(self.settings)
        self._configure()

    def ask(self, *argv):
        return subprocess.run(argv, env=self.env, capture_output=True, text=True).stdout.strip()

    def jobs(self, state="all"):
        """The ids of the jobs that Slurm still holds."""
        states = "PENDING,RUNNING,CONFIGURING,COMPLETING" if state == "all" else state
        return self.ask("squeue", "--noheader", "--format=%A", f"--states={states}").split()

    def left_running(self):
        """Whatever runs on the nodes, apart from slurmd."""
        found = [process for node in NODES if node in self.running for process in self.processes(node)]
        with suppress(psutil.Error):
            return [process.cmdline() for process in found if process.name() != "slurmd"]
        return self.left_running()

    def revive(self):
        """Start whatever is not running."""
        if not self.running:
            files = [f"--{name}-file={self.folder}/munge.{name}" for name in ("key", "pid", "seed")]
            self.start("munged", "munged", "--foreground", "--force", f"--socket={self.folder}/munge", *files)
            wait_for((self.folder / "munge").exists, "munged")
            self.start("slurmctld", "slurmctld", "-D")
        for node in NODES:
            if node not in self.running:
                self.start(node, "slurmd", "-D", "-N", node)
        wait_for(self._are_idle, "both nodes to be idle")

    def _are_idle(self):
        states = self.ask("sinfo", "--noheader", "--Node", "--format=%t").split()
        for node, state in zip(NODES, states, strict=False):
            if state.startswith(("down", "drain")):
                self.ask("scontrol", "update", f"NodeName={node}", "State=RESUME")
        return states == ["idle"] * len(NODES)

    def _configure(self):
        folder, (controller, *ports) = self.folder, free_ports(1 + len(NODES))
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        gres, nodes = [], []
        for node, port in zip(NODES, ports, strict=True):
            for number in range(GPUS_PER_NODE):
                os.mknod(folder / f"{node}-gpu{number}", stat.S_IFCHR | 0o600, os.stat(os.devnull).st_rdev)
            gres.append(f"NodeName={node} Name=gpu File={folder}/{node}-gpu[0-{GPUS_PER_NODE - 1}]\n")
            nodes.append(f"NodeName={node} NodeAddr=127.0.0.1 Port={port} CPUs=4 Gres=gpu:{GPUS_PER_NODE}\n")
        (folder / "gres.conf").write_text("".join(gres))
        self.settings.write_text(f"""\
ClusterName=relay
SlurmctldHost=slurmctld(127.0.0.1)
SlurmctldPort={controller}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,sched_min_interval=0
GresTypes=gpu
ReturnToService=2
SlurmdTimeout=15
KillWait=2
{"".join(nodes)}PartitionName=all Nodes=ALL Default=YES State=UP
""")


class Sshd(Daemons):
    """Its logins get `home` as their home, and a PATH with `relay` on it."""

    def __init__(self, folder, near):
        super().__init__(folder, near)
        self.home = folder / "home"
        self.home.mkdir()
        (port,) = free_ports(1)
        for name in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
        (folder / "sshd_config").write_text(f"""\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
PermitUserRC no
SetEnv HOME={self.home} PATH={Path(sys.executable).parent}:{SYSTEM_PATH}
""")
        options = [f"UserKnownHostsFile={folder}/known_hosts", "BatchMode=yes", "IdentitiesOnly=yes"]
        self.command = ["ssh", "-F", "none", "-i", str(folder / "user"), "-p", str(port)]
        self.command += [*(f"-o{option}" for option in options), "127.0.0.1"]

    def left_running(self):
        with suppress(psutil.Error):
            return [process.cmdline() for process in self.processes("sshd") if process.name() != "sshd"]
        return self.left_running()

    def revive(self):
        if "sshd" not in self.running:
            self.start("sshd", shutil.which("sshd", path=SYSTEM_PATH), "-D", "-e", "-f", self.folder / "sshd_config")
            wait_for(lambda: subprocess.run([*self.command, "true"], capture_output=True).returncode == 0, "sshd")
