"""A repository of 50,000 files, where each round changes one."""

from tests.bench.rig import Stamps, repository, seconds

FILES, ROUNDS = 50_000, 8


def measure():
    with repository(FILES) as project:
        stamps, setups = Stamps(project), project.root.with_name("setups")
        stamps.configure(project, setup=f"echo >> {setups}", setup_inputs=["deps.txt"], checks=["true"])
        clone = seconds(
            ["git", "clone", "--quiet", "--shared", str(project.root), str(project.root.with_name("clone"))]
        )
        project.relay("run", "--max-rounds", ROUNDS)
        gap, *_ = stamps.take()
        repeated = len(setups.read_text()) - 2  # Once for the builder's worktree, and once for judging.
    return [
        (f"50,000 files: gap, judging included / one new checkout ({gap:.2f} s, {clone:.2f} s)", gap / clone, 0.5),
        (f"50,000 files: repeats of setup in {ROUNDS} rounds", repeated, 0),
    ]
