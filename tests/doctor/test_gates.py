def test_an_install_outside_the_clone_is_shared_by_all_rounds(doctor, project):
    project.edit_config(setup="true || pip install -r requirements.txt")
    doctor.sees("isolation", "warn", "what one round installs", "virtual environment")
    project.edit_config(setup="true || .venv/bin/pip install -r requirements.txt")
    doctor.sees("isolation", "pass")


def test_a_check_that_gates_nothing_is_named_with_its_output_and_the_likely_cause(doctor, project):
    project.commit({".gitignore": ".env\n", "t.sh": ". ./.env\n"})
    project.write({".env": "", "../beside/lib": ""})
    project.edit_config(checks=["sh t.sh", "cat ../beside/lib"], judge={"mode": "session"})
    doctor.sees("checks", "fail", "It names .env, which is ignored", "may_fail")
    project.edit_config(checks=[{"command": one, "may_fail": True} for one in ("sh t.sh", "cat ../beside/lib")])
    doctor.sees("checks", "warn", "gates nothing. It said: cat: ../beside/lib: No such", "outside the repository")
    project.edit_config(judge={"mode": "checks"})
    doctor.sees("checks", "pass", "0 of 2 pass")


def test_the_error_is_quoted_and_what_setup_makes_is_not_blamed(doctor, project):
    project.commit({".gitignore": ".venv\n", "t.sh": "echo 'test: error: no --cov'; echo; seq -s, 99; exit 4\n"})
    project.write({".venv/bin/python": ""})
    project.edit_config(setup="true", checks=["sh t.sh .venv/bin/python"], judge={"mode": "session"})
    doctor.sees("checks", "fail", "It said: test: error: no --cov 1,2,")
    assert "It names" not in doctor.look("checks").detail


def test_a_constraint_cannot_run_or_gives_no_value(doctor, project):
    doctor.sees("constraints", "skip")
    for command, *expected in [
        ("no-such-profiler", "fail", "no-such-profiler was not found", "Install"),
        ("echo unknown", "warn", "gates nothing yet", "pattern"),
        ("cat score.txt", "pass", "memory is 9, the same each time"),
    ]:
        project.edit_config(judge={"constraints": [{"name": "memory", "command": command}]})
        doctor.sees("constraints", *expected)
