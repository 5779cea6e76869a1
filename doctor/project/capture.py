"""The panel's capture. Where it does not work, judges are paid to compare two versions that they cannot see."""

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned
from relay.doctor.project import commands
from relay.doctor.project.missing_programs import INSTALL, missing_program
from relay.supervisor.evaluate.requests import CommandRequest
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record import bar
from relay.supervisor.text import counted, one_line


def _capture(context: Context) -> Finding:
    config = context.config
    if not (capture := mode_of(config).capture(config)):
        return skipped("There is no capture.")
    command = f"`{one_line(capture, 120)}`"
    if program := commands.absent(context, capture):
        return failed(f"{command} cannot run: {program} was not found.", INSTALL)
    if context.is_resuming:
        return skipped("The run's first start tried it.")
    return context.once(commands.evaluator).on_one_machine(lambda: _tried(context, capture, command))


def _tried(context: Context, capture: str, command: str) -> Finding:
    config = context.config
    if setup := commands.prepare(context):
        return skipped(f"It needs setup, which {setup.ending}.")
    folder = context.scratch / "capture"
    request = CommandRequest(command=capture, label="capture", timeout_seconds=config.judge.timeout_seconds)
    result = context.once(commands.evaluator).capture(request, folder)
    if program := missing_program(capture, result.exit_code, result.output, context.tracked):
        return failed(f"{command} cannot run: {program} was not found.", INSTALL)
    if result.result != "pass":
        last = one_line(result.output.rpartition("\n")[2], 300)
        detail = f"{command} {result.ending} on the champion, so judges may have nothing to look at. {last}"
        return warned(detail.strip(), "Make it work in a clean clone, unless the run has yet to write what it shows.")
    written = bar.files_under(folder)
    if not written:
        return warned(f"{command} gives judges nothing to look at.", "Have it print, or write into $RELAY_CAPTURE_DIR.")
    return passed(f"It runs on the champion, and writes {counted(len(written), 'file')}.")


CHECKS = [
    Check("capture", "The panel's capture runs on the champion, and gives something to look at.", _capture, ("setup",))
]
