"""`relay round`."""

import sys
from pathlib import Path

import click

from relay.supervisor.ratchet.builder.in_session import ideas
from relay.supervisor.ratchet.builder.in_session import submit as submitting
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.resume import resume as bring_back
from relay.supervisor.ratchet.builder.in_session.trial import try_work
from relay.supervisor.store.user_files import MAX_BYTES, decode, read_text
from relay.supervisor.text import plain


@click.group("round")
def command() -> None:
    """For the builder, inside its session."""


@command.command()
@click.option("--summary", required=True, help="What changed, in one line.")
@click.option("--handover", help="Notes for the next session.")
@click.option("--handover-file", type=click.Path(path_type=Path), help="Read the notes from a file, or - for stdin.")
@click.option("--promote", is_flag=True, help="Claim the promotion. It counts only in the judge mode `session`.")
@click.option(
    "--no-change", is_flag=True, help="Change nothing, or claim that the task is already met. The summary says why."
)
@click.option("--unfinished", is_flag=True, help="Keep this work for the task's next attempt, and tick nothing.")
@click.option("--needs-user", is_flag=True, help="Park the task. The summary is your question for the user.")
@click.option("--caveat", "caveats", multiple=True, help="What the user should know before merging. Repeatable.")
@click.option("--follow-up", "follow_ups", multiple=True, help="Work that you saw and left, for the user. Repeatable.")
@click.option("--lesson", "lessons", multiple=True, help="A lasting fact for all later builders. Repeatable.")
def submit(
    summary: str,
    handover: str | None,
    handover_file: Path | None,
    promote: bool,
    no_change: bool,
    unfinished: bool,
    needs_user: bool,
    caveats: tuple[str, ...],
    follow_ups: tuple[str, ...],
    lessons: tuple[str, ...],
) -> None:
    """Commit your files as this round's challenger."""
    if handover is not None and handover_file:
        raise click.UsageError("Give --handover or --handover-file, not both.")
    if promote and no_change:
        raise click.UsageError("--no-change leaves nothing to --promote. Give one of them.")
    if unfinished and (promote or no_change or needs_user):
        raise click.UsageError("--unfinished cannot go with --promote, --no-change or --needs-user. Give one of them.")
    job = Assignment.find()
    if str(handover_file) in ("-", "/dev/stdin"):
        handover = decode(sys.stdin.buffer.read(MAX_BYTES), "Standard input")
    elif handover_file:
        handover = read_text(handover_file)
    answer = submitting.submit(
        job,
        summary,
        handover or "",
        promote=promote,
        no_change=no_change,
        needs_user=needs_user,
        unfinished=unfinished,
        caveats=caveats,
        follow_ups=follow_ups,
        lessons=lessons,
    )
    click.echo(answer)


@command.command()
@click.argument("number", type=click.IntRange(min=1), required=False)
def resume(number: int | None) -> None:
    """Bring back the last losing or unsubmitted work, or round NUMBER's, to carry it on."""
    click.echo(plain(bring_back(Assignment.find(), number)))


@command.command()
@click.argument("text", nargs=-1, required=True)
def intend(text: tuple[str, ...]) -> None:
    """Tell the other builders what you are trying, and hear what they are."""
    click.echo(ideas.intend(Assignment.find(), " ".join(text)))


@command.command("try")
@click.option("--wait", type=click.FloatRange(min=0), default=100, metavar="SECONDS", help="How long to wait for it.")
def try_(wait: float) -> None:
    """Try your files as they will be judged: the gates, and then a measurement against the champion."""
    click.echo(plain(try_work(Assignment.find(), wait)))


@command.command()
@click.argument("words", nargs=-1)
def history(words: tuple[str, ...]) -> None:
    """Search every earlier round's summary, verdict and notes for all of WORDS."""
    click.echo(ideas.history(Assignment.find(), " ".join(words).split()))
