"""The panel's capture. Where it does not work, judges are paid to compare two versions that they cannot see."""

from relay.doctor import commands
from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned
from relay.doctor.missing import INSTALL, absent_program, missing_program
from relay.supervisor.ratchet.record import bar
from relay.supervisor.text import counted, one_line


def _capture(context: Context) -> Finding:
    judge = context.config.judge
    if judge.kind != "panel" or not judge.capture:
        return skipped("There is no capture.")
    command = f"`{one_line(judge.capture, 120)}`"
    if program := absent_program(judge.capture):
        return failed(f"{command} cannot run: {program} was not found.", INSTALL)
    if context.is_resuming:
        return skipped("The run's first start tried it.")
    evaluator, folder = context.once(commands.evaluator), context.scratch / "capture"
    folder.mkdir()
    if setup := evaluator.prepare(context.champion):
        return skipped(f"It needs setup, which {setup.ending}.")
    result = context.runner.command(
        judge.capture,
        evaluator.clone.path,
        timeout=judge.timeout_seconds,
        label="capture",
        env={"RELAY_CAPTURE_DIR": str(folder)},
    )
    if program := missing_program(judge.capture, result.exit_code, result.tail(), context.tracked):
        return failed(f"{command} cannot run: {program} was not found.", INSTALL)
    if not result.passed:
        last = one_line((result.stderr.strip() or result.stdout.strip()).rpartition("\n")[2], 300)
        detail = f"{command} {result.ending} on the champion, so judges may have nothing to look at. {last}"
        return warned(
            detail.strip(), "Make it work in a clean checkout, unless the run has yet to write what it shows."
        )
    written = bar.files_under(folder)
    if not written and not result.stdout.strip():
        return warned(f"{command} gives judges nothing to look at.", "Have it print, or write into $RELAY_CAPTURE_DIR.")
    return passed(f"It runs on the champion, and writes {counted(len(written), 'file')}.")


CHECKS = [
    Check("capture", "The panel's capture runs on the champion, and gives something to look at.", _capture, ("setup",))
]
