"""judge.constraints on the champion."""

from relay.doctor.base import Check, Context, Finding, failed, passed, warned, worst
from relay.doctor.project import commands
from relay.doctor.project.missing import INSTALL, missing_program
from relay.supervisor.config.models import Constraint
from relay.supervisor.text import one_line


def _constraints(context: Context) -> Finding:
    return worst((_one(context, one) for one in context.config.judge.constraints), "There are no constraints.")


def _one(context: Context, constraint: Constraint) -> Finding:
    score, name = context.once(commands.measured).constraints[constraint.name].score, one_line(constraint.name, 60)
    if score.value is not None:
        steadiness = "the same each time" if score.is_exact else "and it varies, so rounds are measured in pairs"
        return passed(f"{name} is {score.value:.10g}, {steadiness}.")
    command = constraint.command
    if program := commands.absent(context, command) or missing_program(
        command, score.exit_code, score.output, context.tracked
    ):
        if constraint.hidden and context.is_preflight:
            return failed("A hidden constraint needs a program that was not found.", "`relay doctor` says which.")
        return failed(f"{name} cannot run: {program} was not found.", INSTALL)
    if context.is_preflight:
        return passed("The run warns of a constraint without a value itself.")
    said = one_line(score.output.rpartition("\n")[2])
    detail = f"{name} has no value on the champion, so it gates nothing yet: it {score.problem}. {said}"
    return warned(detail.strip(), 'Make its last line a number, or give it a "pattern".')


CHECKS = [Check("constraints", "Each constraint gives a value on the champion.", _constraints, ("setup",))]
