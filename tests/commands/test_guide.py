"""The guide's commands must work in Windows' stock PowerShell 5.1."""

import re
from pathlib import Path

GUIDE = (Path(__file__).parents[2] / "docs/guide.md").read_text(encoding="utf-8")
# It has no && or || and no VAR=value prefix, its curl is another program, and a bare comma makes a list.
NOT_IN_POWERSHELL = re.compile(r"&&|\|\||^\w+=|\bcurl\s|,|\\$")


def commands(language):
    return [line for block in re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL) for line in block.splitlines()]


def test_no_command_uses_what_powershell_lacks():
    unquoted = [re.sub('".*?"', "", command) for command in commands("sh") + commands("powershell")]
    assert unquoted
    assert not list(filter(NOT_IN_POWERSHELL.search, unquoted))


def test_each_command_with_a_unix_path_is_also_given_for_windows():
    for_unix = [command for command in commands("sh") if ".venv" in command]
    translated = [command.replace("python3", "py").replace(".venv/bin/", ".\\.venv\\Scripts\\") for command in for_unix]
    assert translated == commands("powershell") != []
