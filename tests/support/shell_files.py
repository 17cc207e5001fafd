"""The manual page and the bash completion, from the one definition of the commands."""

import argparse

from hawkeye_mem.commands.options import parser

_PAGE = r"""\" Written by `make generated`, from hawkeye_mem/commands/options.py.
.TH HAWKEYE-MEM 1 "" hawkeye-mem
.SH NAME
hawkeye-mem \- advertise real memory to HTCondor
.SH SYNOPSIS
.B hawkeye-mem
.RI [ command ]
.RI [ options ]
.SH DESCRIPTION
A startd cron plugin that advertises the memory that is really there.
A job with this line in its submit file waits while there is no room for it:
.PP
.EX
requirements = TARGET.AvailMemPerSlot >= RequestMemory
.EE
.PP
With no command, it prints this machine's ad once.
.SH OPTIONS
{options}
.SH COMMANDS
{commands}
.SH EXIT STATUS
0 if the question was answered;
1 if it could not be, or if check finds that the plugin is not working;
2 for a wrong command line;
141 if the output was closed early.
.SH FILES
.TP
.I /etc/condor/config.d/99-hawkeye-mem.conf
The cron job and the policy.
.TP
.I $(LOG)/HawkeyeMemLog
A line for each time that the node became starved or opened again, and for each eviction.
.TP
.I $(LOG)/HawkeyeMemShare
What this startd has set aside, for the other startds of the host. It may be deleted.
.TP
.I $(LOG)/HawkeyeMemState
Peaks, the cool-down and what lending has learnt. It may be deleted.
.TP
.I /usr/share/hawkeye-mem/monitoring
Alert rules for Prometheus, and a dashboard for Grafana.
.TP
.I /usr/share/doc/hawkeye-mem
The manual and example submit files.
.SH SEE ALSO
.BR condor_status (1),
.BR condor_submit (1),
.BR condor_reconfig (1)
"""
_COMPLETION = """\
# Written by `make generated`, from hawkeye_mem/commands/options.py.
_hawkeye_mem() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} command= each words
    for each in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case $each in {names}) command=$each; break ;; esac
    done
    case $command:$before in
{cases}
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _hawkeye_mem hawkeye-mem
"""


def _commands(top):
    return next(action for action in top._actions if isinstance(action, argparse._SubParsersAction)).choices


def _options(command):
    return [action for action in command._actions if action.option_strings]


def manual_page():
    top, parts = parser(), []
    for name, command in _commands(top).items():
        positionals = [action for action in command._actions if not action.option_strings]
        usage = "".join(f" [{a.metavar}]" if a.nargs == "?" else f" {a.metavar}" for a in positionals)
        own = [action for action in command._actions if action.dest != "help"]
        parts += [f".SS {name}{usage}", _roff(command.description), *map(_entry, own)]
    return "." + _PAGE.format(options="\n".join(map(_entry, _options(top))), commands="\n".join(parts))


def _entry(action):
    flags = ", ".join(rf"\fB{_roff(flag)}\fR" for flag in action.option_strings)
    value = rf"\fI{_roff(action.metavar)}\fR" if action.metavar else ""
    return f".TP\n{f'{flags} {value}'.strip()}\n{_roff(action.help)}"


def _roff(text):
    return text.replace("-", r"\-")


def completion():
    top, cases = parser(), []
    for name, command in {"": top, **_commands(top)}.items():
        for action in _options(command):
            if action.nargs != 0:  # a value follows; without choices, bash offers file names
                patterns = "|".join(f"{name}:{flag}" for flag in action.option_strings)
                cases.append(f"{patterns}) words='{' '.join(action.choices or ())}' ;;")
        words = [
            *(() if name else _commands(top)),
            *(flag for a in _options(command) for flag in a.option_strings),
        ]
        cases.append(f"{name}:*) words='{' '.join(words)}' ;;")
    return _COMPLETION.format(
        names="|".join(_commands(top)), cases="\n".join(" " * 8 + case for case in cases)
    )
