"""What a session's `relay round submit` runs: `python -I -S quick_submit.py ARGUMENTS`.

Starting the whole command line would take half of a submit's time. So the everyday form is done here, without
site-packages and click, and any other form is left to cli/round.py. For the same reason, the modules that it loads use
named tuples in place of dataclasses, and import slow libraries only in the functions that need them.
"""

import gc
import os
import sys
from getopt import GetoptError, getopt


def main(arguments: list[str]) -> None:
    if options := _everyday_options(arguments):
        from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
        from relay.supervisor.ratchet.builder.in_session.submit import submit

        summary, handover = options["--summary"], options.get("--handover", "")
        try:
            answer = submit(Assignment.find(), summary, handover, promote="--promote" in options, no_change=False)
        except KeyboardInterrupt:
            sys.exit(130)
        except Exception as error:
            import site

            site.main()
            from relay.cli.failure import report

            sys.exit(report(error))
        sys.stdout.buffer.write(f"{answer}\n".encode(errors="replace"))
        sys.stdout.flush()
        os._exit(0)  # All is written, and the interpreter's own tidying up takes longer than git did.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "relay.cli", "round", "submit", *arguments])


def _everyday_options(arguments: list[str]) -> dict[str, str] | None:
    try:
        pairs, rest = getopt(arguments, "", ["summary=", "handover=", "promote"])
    except GetoptError:
        return None
    options = dict(pairs)
    # getopt takes abbreviations too, which the command does not.
    is_spelled_out = options.keys() <= {word.partition("=")[0] for word in arguments}
    return options if "--summary" in options and is_spelled_out and not rest else None


if __name__ == "__main__":
    gc.disable()
    # Without site-packages nothing maps the folder above this one to its package name.
    sys.modules["relay"] = type(sys)("relay")
    sys.modules["relay"].__path__ = [os.path.dirname(os.path.dirname(__file__))]
    main(sys.argv[1:])
