import click
import pytest

from baserate.flows.cli import main

TABLE = "v,a,b\n1,x,p\n2,x,q\n4,y,p\n8,y,q\n16,x,p\n"


def commands(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from commands(command, (name,)) if isinstance(command, click.Group) else [((*path, name), command)]


def test_every_option_that_takes_one_value_is_refused_twice(cli):
    tried = 0
    for path, command in commands(main):
        for option in command.params:
            if isinstance(option, click.Option) and not option.multiple:
                once = [option.opts[0], *([] if option.is_flag else ["1"] * option.nargs)]
                assert f"{option.opts[0]}" in (said := cli(*path, *once, *once, status=2).stderr)
                assert "given twice" in said
                tried += 1
    assert tried > 100


@pytest.mark.parametrize(
    "arguments",
    [
        "fit a.csv --seed 1",
        "fit a.csv --value v --timezone UTC",
        "predict gott 3 --decimal ,",
        "serve --timezone Europe/Berlin",
        "infer --typical 3 --guess total",
        "coincidence coin 7 10 --heads h",
    ],
)
def test_an_option_that_cannot_apply_is_refused(cli, arguments):
    assert f"{arguments.split()[-2]} has no effect without" in cli(*arguments.split(), status=2).stderr


def test_repeated_conditions_all_hold_and_repeated_groups_cross(cli, tmp_path):
    (file := tmp_path / "a.csv").write_text(TABLE)
    fit = ["fit", file, "--value", "v", "--family", "exponential", "--json"]
    assert cli(*fit, "--where", "a == x", "--where", "b == p").rows[0]["parameters"]["scale"] == pytest.approx(8.5)
    assert {row["group"] for row in cli(*fit, "--by", "a", "--by", "b").rows} >= {"x / p", "x / q", "y / p", "y / q"}


def test_a_sheet_cannot_be_chosen_from_a_file_that_has_none(cli, tmp_path):
    (file := tmp_path / "a.csv").write_text(TABLE)
    assert "'Closed'" in cli("fit", file, "--value", "v", "--table", "Closed", status=2).stderr
