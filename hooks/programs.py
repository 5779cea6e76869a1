"""What common programs do to the paths among their arguments. One that is not known here only reads them."""

import os
import re

from relay.hooks.access import LIST, READ, REF, REMOVE, SEARCH, WORK, WRITE, PathAccess

_TEXT_ONLY = {"echo", "printf", "relay", "true", "false", ":", "kill", "sleep", "basename", "dirname", "case"}
_REMOVERS = {"rm", "rmdir", "unlink", "shred", "trash"}
_WRITERS = {"tee", "touch", "truncate", "chmod", "chown", "chgrp", "sponge", "ed", "ex", "vi", "vim", "nano"}
_COPIERS = {"cp", "mv", "ln", "install", "rsync"}
_GREPS = {"grep", "egrep", "fgrep", "rg", "ag", "ack"}
_BUILDERS = {"make", "npm", "pnpm", "yarn", "cargo", "cmake", "mvn", "gradle", "patch", "unzip"}
_OUTPUT_FLAGS = {
    "curl": ("-o", "--output"),
    "wget": ("-O", "--output-document"),
    "sort": ("-o", "--output"),
    "dd": ("of",),
    **dict.fromkeys(("cc", "gcc", "g++", "clang", "go"), ("-o",)),
}
_GIT_READERS = {
    *("status", "log", "show", "diff", "blame", "grep", "shortlog", "describe", "rev-parse", "rev-list", "cat-file"),
    *("ls-files", "ls-tree", "ls-remote", "show-ref", "for-each-ref", "merge-base", "name-rev", "check-ignore"),
    *("diff-tree", "archive", "count-objects", "cherry", "range-diff", "help", "version", "clone", "init", ""),
}
_GIT_LISTERS = {"branch", "tag", "remote", "config", "stash", "worktree", "reflog", "submodule"}
_GIT_LISTING = {"list", "--list", "-l", "show", "status", "get", "--get", "get-url", "--contains", "--merged"}


def accesses(program: str, arguments: list[str], cwd: str) -> list[PathAccess]:
    """Paths are as they were written, relative to `cwd`."""
    if program in _TEXT_ONLY:
        return []
    if program == "git":
        return _git(arguments, cwd)
    if program in _GREPS:
        return _grep(program, arguments)
    operands = _operands(arguments)
    found = [(READ, word) for word in operands] + [(READ, word.partition("=")[2]) for word in arguments if "=" in word]
    found += [(WRITE, path) for path in _values(arguments, *_OUTPUT_FLAGS.get(program, ()))]
    if program in _REMOVERS:
        return [(REMOVE, path) for path in operands]
    if program in _WRITERS:
        found += [(WRITE, path) for path in _operands(arguments, "-r", "--reference", "-s")]
    elif program == "mkdir":
        found += [(WRITE, path) for path in operands if not os.path.isdir(os.path.join(cwd, path))]
    elif program in _COPIERS:
        found += _copy(program, arguments, cwd)
    elif program in ("sed", "gsed", "perl", "ruby") and _is_in_place(arguments):
        files = _operands(arguments, "-e", "-f", "-pe", "-ne")
        found += [(WRITE, path) for path in files if os.path.lexists(os.path.join(cwd, path))]
    elif program == "find":
        found += _find(arguments)
    elif program in ("tree", "fd") or (program == "ls" and _has_flag(arguments, "R")):
        found += [(LIST, path) for path in operands or ["."]]
    elif program == "tar":
        places = _values(arguments, "-C", "--directory")
        if "--extract" in arguments or _has_flag(["-" + word.lstrip("-") for word in arguments[:1]], "x"):
            found += [(WORK, path) for path in places or ["."]]
        else:
            found += [(SEARCH, os.path.join(*places, path)) for path in _operands(arguments, "-C", "--directory")]
    elif program in ("zip", "diff") and _has_flag(arguments, "r"):
        found += [(SEARCH, path) for path in operands]
    elif program in _BUILDERS:
        found += [(WORK, path) for path in _values(arguments, "-C", "-d", "--prefix", "--directory") or ["."]]
        if program == "patch":
            found += [(WRITE, path) for path in _operands(arguments, "-i", "-d", "-p")[:1]]
    return found


def in_code(code: str) -> list[PathAccess]:
    """The literal paths in a few lines of Python, JavaScript or the like."""
    found = []
    for match in re.finditer(r"""(['"])([^'"\n]{1,1000})\1""", code):
        before, after = code[max(0, match.start() - 20) : match.start()], code[match.end() : match.end() + 20]
        after = after.replace(" ", "").replace('"', "'").replace("mode=", "")
        is_opened = before.endswith("open(") and after.startswith((",'w", ",'a", ",'x", ",'r+"))
        is_written = before.removesuffix("(").removesuffix("Sync").endswith(("writeFile", "appendFile"))
        if is_opened or is_written or after.startswith((").write_", ").open('w", ").open('a")):
            found.append((WRITE, match[2]))
        elif (
            before.endswith(("os.remove(", "unlink(", "unlinkSync(", "rmSync(", "rmtree(")) or ").unlink(" in after[:9]
        ):
            found.append((REMOVE, match[2]))
        elif "/" in match[2]:
            found.append((READ, match[2]))
    return found


def in_patch(patch: str) -> list[PathAccess]:
    """The files of a patch in the form that Codex and opencode use."""
    kinds = {"*** Add File": WRITE, "*** Update File": WRITE, "*** Move to": WRITE, "*** Delete File": REMOVE}
    headers = (line.partition(":") for line in patch.split("\n") if line.startswith("*** "))
    return [(kinds[header], path.strip()) for header, _, path in headers if header in kinds]


def _operands(arguments: list[str], *flags_with_value: str) -> list[str]:
    found, words = [], iter(arguments)
    for word in words:
        if word == "--":
            found += list(words)
        elif word in flags_with_value:
            next(words, None)
        elif not word.startswith("-"):
            found.append(word)
    return found


def _values(arguments: list[str], *flags: str) -> list[str]:
    apart = [arguments[at + 1] for at, word in enumerate(arguments[:-1]) if word in flags]
    return apart + [word.partition("=")[2] for word in arguments if "=" in word and word.partition("=")[0] in flags]


def _has_flag(arguments: list[str], letters: str) -> bool:
    clusters = [word for word in arguments if word.startswith("-") and word[1:].isalpha()]
    return any(letter in cluster for cluster in clusters for letter in letters)


def _is_in_place(arguments: list[str]) -> bool:
    flags = [word for word in arguments if word.startswith("-")]
    return any(flag.startswith("--in-place") or flag[1:].lstrip("0Eanprsuwzl").startswith("i") for flag in flags)


def _copy(program: str, arguments: list[str], cwd: str) -> list[PathAccess]:
    sources = _operands(arguments, "-t", "--target-directory", "-m", "--exclude")
    targets = _values(arguments, "-t", "--target-directory") or [sources.pop() if len(sources) > 1 else "."]
    found = [({"mv": REMOVE, "ln": READ}.get(program, SEARCH), source) for source in sources]
    if os.path.isdir(os.path.join(cwd, targets[0])) and not _has_flag(arguments, "Tn" if program == "ln" else "T"):
        targets = [os.path.join(targets[0], os.path.basename(source.rstrip("/"))) for source in sources]
    return found + [(REMOVE if program == "ln" and _has_flag(arguments, "n") else WRITE, path) for path in targets]


def _grep(program: str, arguments: list[str]) -> list[PathAccess]:
    valued = ("-e", "--regexp", "-f", "-A", "-B", "-C", "-m", "-g", "--glob", "-t", "--type", "--include", "--exclude")
    paths = _operands(arguments, *valued, "--exclude-dir")
    if not _values(arguments, "-e", "--regexp", "-f") and "--files" not in arguments:
        paths = paths[1:]
    if "grep" not in program or _has_flag(arguments, "rR") or "--recursive" in arguments:
        return [(SEARCH, path) for path in paths or ["."]]
    return [(READ, path) for path in paths + _values(arguments, "-f")]


def _find(arguments: list[str]) -> list[PathAccess]:
    words = [word for word in arguments if word not in ("-L", "-H", "-P")]
    end = next((at for at, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    run = set(_values(words, "-exec", "-execdir"))
    deletes = "-delete" in words or not run.isdisjoint(_REMOVERS)
    is_shallow = _values(words, "-maxdepth") in (["0"], ["1"])
    kind = WORK if deletes else READ if is_shallow else SEARCH if run else LIST
    return [(kind, path) for path in words[:end] or ["."]]


def _git(arguments: list[str], cwd: str) -> list[PathAccess]:
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in ("-C", "-c", "--git-dir", "--work-tree", "--namespace") else 1
    options, (verb, *rest) = arguments[:at], arguments[at:] or [""]
    operands = _operands(rest, "-m", "--message", "-b", "-B", "--branch", "--depth", "-e", "-S", "--grep")
    found = [(READ, path) for path in operands]
    is_listing = not _GIT_LISTING.isdisjoint(rest) or (not operands and verb != "stash")
    is_listing |= verb == "config" and len(operands) == 1 and "--unset" not in rest
    if verb not in _GIT_READERS and not (verb in _GIT_LISTERS and is_listing):
        found += [(WORK, path) for path in _values(options, "--git-dir", "--work-tree") or ["."]]
    if verb in ("update-ref", "symbolic-ref"):
        found += [(REF, name) for name in operands[:1]]
    elif verb in ("push", "fetch", "pull"):
        found += [(REF, spec.rpartition(":")[2]) for spec in operands[1:] if verb == "push" or ":" in spec]
        found += [(WORK, place.removeprefix("file://")) for place in operands[:1] if verb == "push"]
    elif verb == "rm":
        found += [(REMOVE, path) for path in operands]
    elif verb == "mv":
        found += _copy("mv", rest, cwd)
    elif verb == "clone":
        found += [(WORK, path) for path in operands[1:2] or ["."]]
    elif verb == "init" or (verb == "worktree" and operands[:1] == ["add"]):
        found += [(WORK, path) for path in operands[verb == "worktree" :][:1] or ["."]]
    elif verb in ("grep", "diff") and ("--no-index" in rest or "--no-exclude-standard" in rest):
        found += [(SEARCH, path) for path in operands[verb == "grep" :] or ["."]]
    base = _values(options, "-C")
    return [(kind, path if kind == REF else os.path.join(*base, path)) for kind, path in found]
