"""Whether a clone will behave like the user's tree: its filters, its carried files and its directory."""

import os

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned, worst
from relay.hooks.patterns import matches
from relay.supervisor.init import repository
from relay.supervisor.store.clone import Clone, contents
from relay.supervisor.store.clone.inherited import inherited
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.text import one_line, some

_SAMPLE = b"A line for the filter.\n"


def _filters(context: Context) -> Finding:
    users = _filtered_paths(context)
    if not users:
        return skipped("No file goes through a filter.")
    settings = inherited(context.git).settings
    findings = []
    for name, paths in users.items():
        if any(f"filter.{name}.{key}" in settings for key in ("clean", "smudge", "process")):
            findings.append(_try_filter(context, name, paths[0]))
        else:
            findings.append(_missing_filter(context, name, paths))
    return worst(findings)


def _missing_filter(context: Context, name: str, paths: list[str]) -> Finding:
    missing = f'git has no filter "{name}" here'
    if not contents.filter_encrypts(name):
        detail = f"{missing}, so builders get {one_line(paths[0])} raw, and commit such files raw."
        return warned(detail, "Set the filter up first, as with `git lfs install`.")
    if exposed := [path for path in paths if not any(matches(path, pattern) for pattern in context.config.protect)]:
        detail = f"{missing}, so builders could neither read nor encrypt files such as {one_line(exposed[0])}."
        fix = (
            "Unlock the repository, as with `git-crypt unlock`. To run without those files, copy the patterns "
            f'that have filter={name} in .gitattributes to "protect" in relay.json.'
        )
        return failed(detail, fix)
    return passed(f"{missing}, and the files that need it are protected.")


def _filtered_paths(context: Context) -> dict[str, list[str]]:
    """For each filter, the paths that it applies to. Each rule adds a made-up one, for the files yet to be written."""
    git, tracked = context.git, context.tracked
    rules = {git.root / path: os.path.dirname(path) for path in tracked if os.path.basename(path) == ".gitattributes"}
    rules[git.common_directory / "info" / "attributes"] = ""
    imagined = [
        os.path.join(folder, os.fsdecode(line.split()[0]).lstrip("/").replace("**", "x").replace("*", "x"))
        for file, folder in rules.items()
        for line in (file.read_bytes().splitlines() if file.is_file() else ())
        if b"filter=" in line and b".." not in line and not line.startswith(b"#")
    ]
    if not imagined and "core.attributesfile" not in inherited(git).settings:
        return {}
    return contents.paths_by_filter(git, [*tracked, *imagined])


def _try_filter(context: Context, name: str, path: str) -> Finding:
    """One file goes through it each way, in the user's repository and in a clone."""
    clone = Clone(context.git, context.scratch / "filters")
    is_real = path in context.tracked and (context.root / path).is_file()
    try:
        clone.check_out_only(context.champion, [path] if is_real else [])
        stores_raw = _stores_raw(clone.git, path) and not _stores_raw(context.git, path)
        problem = "it would commit files unfiltered" if stores_raw else ""
        if is_real and not problem:
            stored = context.git.raw("cat-file", "blob", f"{context.champion}:{path}")
            if (clone.path / path).read_bytes() == stored != _as_checked_out(context, path):
                problem = f"builders would get {one_line(path)} unfiltered"
    except GitError as error:
        problem = one_line(str(error).partition(": ")[2], 300)
    if not problem:
        return passed(f'The filter "{name}" works in a clone.')
    fix = f"Put its program on PATH, or give filter.{name} in git's config a command with absolute paths."
    return failed(f'The filter "{name}" does not work in a clone: {problem}.', fix)


def _stores_raw(git: Git, path: str) -> bool:
    filtered = git("hash-object", "--stdin", f"--path={path}", stdin=_SAMPLE)
    return filtered == git("hash-object", "--stdin", stdin=_SAMPLE)


def _as_checked_out(context: Context, path: str) -> bytes:
    """The file is read where it can be, because asking Git LFS for it might start a download."""
    if context.git("hash-object", "--", path) == context.git.resolve(f"{context.champion}:{path}")[0]:
        return (context.root / path).read_bytes()
    return context.git.raw("cat-file", "--filters", f"{context.champion}:{path}")


def _carry(context: Context) -> Finding:
    config, findings = context.config, []
    for item in config.carried:
        if not (context.root / item.path).exists():
            detail = f'"carry" names {one_line(item.path)}, which does not exist in {context.root}.'
            findings.append(warned(detail, "Write the path from the root of the repository, with no wildcard."))
        elif item.path in context.tracked:
            detail = f'"carry" names {one_line(item.path)}, which git tracks, so clones get the committed one.'
            findings.append(warned(detail, "Remove it from the list."))
        else:
            findings.append(passed(f"Clones get {some([one.path for one in config.carried])}."))
    if not context.is_preflight and not config.carry and (more := repository.worth_carrying(context.git, config)):
        fix = f"If the project needs them, set {repository.carry_setting(more)}. Builders can then read them."
        findings.append(warned(f"Clones do not get ignored files such as {some(more)}.", fix))
    return worst(findings, "Nothing is carried.")


def _directory(context: Context) -> Finding:
    if not (directory := context.config.directory):
        return skipped("Commands start at the root.")
    if any(path.startswith(f"{directory}/") for path in context.tracked):
        return passed(f"Sessions and commands start in {directory}.")
    fix = "Write the folder's path from the root of the repository, and commit its files."
    return failed(f'"directory" is {one_line(directory)}, and the champion has no such folder.', fix)


CHECKS = [
    Check("filters", "The repository's git filters work in a clone.", _filters, ("config", "commit")),
    Check("carry", "The ignored files that the project needs reach the clones.", _carry, ("config", "commit")),
    Check("directory", "The folder that the run is scoped to exists.", _directory, ("config", "commit")),
]
