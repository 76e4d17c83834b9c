//! The command line, with gdb's names.

mod asking;
mod looking;
mod moving;
mod stopping;

pub use stopping::Planted;

use crate::Direction::{Backward, Forward};
use crate::motion::StepKind;
use crate::report::lines;
use crate::{Debugger, Reply, Request, parse_coordinates};
use anyhow::{Context, Result, anyhow, bail, ensure};
use wavegrind_findings::unknown_name;

fn said(text: impl Into<String>) -> Result<Reply> {
    Ok(Reply { text: text.into(), ..Reply::default() })
}

fn moved(text: impl Into<String>) -> Result<Reply> {
    Ok(Reply { text: text.into(), has_moved: true, ..Reply::default() })
}

pub struct Command {
    /// The first is its own, and the rest are short or other forms.
    pub names: &'static [&'static str],
    pub arguments: &'static str,
    pub help: &'static str,
    run: fn(&mut Debugger, &str) -> Result<Reply>,
}

const fn command(
    names: &'static [&'static str],
    arguments: &'static str,
    help: &'static str,
    run: fn(&mut Debugger, &str) -> Result<Reply>,
) -> Command {
    Command { names, arguments, help, run }
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command(&["break", "b"], "[FILE:]LINE|FUNCTION [if CONDITION]", "stop before a line", Debugger::add_breakpoint),
    command(&["watch"], "EXPRESSION [if CONDITION]", "stop when a value changes", Debugger::add_watchpoint),
    command(&["catch"], "[errors|findings|nothing]", "stop at findings too", Debugger::set_catching),
    command(&["delete", "d"], "[N...]", "remove breakpoints, or all of them", Debugger::delete),
    command(&["disable"], "N", "keep a breakpoint from stopping", |d, n| d.set_enabled(n, false)),
    command(&["enable"], "N", "let it stop again", |d, n| d.set_enabled(n, true)),
    command(&["continue", "c", "cont"], "", "run to a breakpoint", |d, _| d.carry_out(Request::Continue(Forward))),
    command(&["reverse-continue", "rc"], "", "the same, backwards", |d, _| d.carry_out(Request::Continue(Backward))),
    command(&["run", "r"], "", "continue from the start of the trace", |d, _| d.go_to(0).and_then(|()| d.carry_out(Request::Continue(Forward)))),
    command(&["step", "s"], "[N]", "go to the next line", |d, n| d.steps(StepKind::Line, Forward, n)),
    command(&["reverse-step", "rs"], "[N]", "the same, backwards", |d, n| d.steps(StepKind::Line, Backward, n)),
    command(&["next", "n"], "[N]", "go to the next line, over calls", |d, n| d.steps(StepKind::Over, Forward, n)),
    command(&["reverse-next", "rn"], "[N]", "the same, backwards", |d, n| d.steps(StepKind::Over, Backward, n)),
    command(&["stepi", "si"], "[N]", "go to the next statement", |d, n| d.steps(StepKind::Statement, Forward, n)),
    command(&["reverse-stepi", "rsi"], "[N]", "the same, backwards", |d, n| d.steps(StepKind::Statement, Backward, n)),
    command(&["finish", "fin"], "", "leave the function", |d, _| d.steps(StepKind::Out, Forward, "")),
    command(&["reverse-finish", "rfin"], "", "go back to its call", |d, _| d.steps(StepKind::Out, Backward, "")),
    command(&["barrier"], "[N]", "run to the next barrier", |d, n| d.steps(StepKind::Barrier, Forward, n)),
    command(&["reverse-barrier"], "[N]", "the same, backwards", |d, n| d.steps(StepKind::Barrier, Backward, n)),
    command(&["nan"], "[output]", "run to the first NaN, or the first in a buffer", Debugger::go_to_nan),
    command(&["follow"], "[item|wavefront|group]", "choose whose lines a step counts", Debugger::set_follow),
    command(&["command"], "N", "go to a command of the trace", |d, n| d.carry_out(Request::Command(number(n)?))),
    command(&["finding"], "N", "go to a finding's line and work-item", |d, n| d.carry_out(Request::Finding(number::<usize>(n)?.wrapping_sub(1)))),
    command(&["other"], "", "go to the other side of a race", |d, _| d.carry_out(Request::OtherSide)),
    command(&["difference"], "", "go to the next command whose result differs", Debugger::go_to_difference),
    command(&["group", "workgroup"], "X [Y [Z]]", "go to a work-group", |d, id| d.carry_out(Request::Group(parse_coordinates(id)?))),
    command(&["wavefront", "wave", "thread"], "N", "go to a wavefront of this group", |d, n| d.carry_out(Request::Wavefront(number(n)?))),
    command(&["item", "workitem"], "X [Y [Z]]", "go to a work-item, by its global id", |d, id| d.carry_out(Request::Item(parse_coordinates(id)?))),
    command(&["lane"], "N", "select a lane of this wavefront", |d, n| d.carry_out(Request::Lane(number(n)?))),
    command(&["print", "p"], "[/x] EXPRESSION", "show an OpenCL C expression's value", Debugger::print),
    command(&["x"], "[/COUNT][x] POINTER", "show the elements that a pointer leads to", Debugger::examine),
    command(&["whatis", "ptype"], "EXPRESSION", "show its type", |d, text| said(format!("type = {}", d.rerun_mut()?.compile(text)?.ty))),
    command(&["display"], "EXPRESSION", "show it at every stop", Debugger::display),
    command(&["undisplay"], "[N]", "stop that", Debugger::undisplay),
    command(&["info", "i"], "TOPIC", "locals, lanes, breakpoints, timeline, commands, findings, chain", Debugger::info),
    command(&["backtrace", "bt", "where"], "", "show the call stack", |d, _| said(d.rerun_mut()?.backtrace().join("\n"))),
    command(&["frame", "f"], "[N]", "select a frame of it", |d, n| d.select_frame(n, |frame, n| Some(n.unwrap_or(frame)))),
    command(&["up"], "[N]", "select the caller", |d, n| d.select_frame(n, |frame, n| frame.checked_add(n.unwrap_or(1)))),
    command(&["down"], "[N]", "select the callee", |d, n| d.select_frame(n, |frame, n| frame.checked_sub(n.unwrap_or(1)))),
    command(&["list", "l"], "[LINE]", "show the source", |d, line| said(d.rerun_mut()?.list(optional(line)?))),
    command(&["memory"], "[NAME|ELEMENT]", "show the memory of this kernel or transfer", Debugger::memory),
    command(&["history"], "ELEMENT", "list all that touches an element, such as `out[5]`", Debugger::list_history),
    command(&["writer"], "ELEMENT", "go to the work-item that wrote it last", Debugger::go_to_writer),
    command(&["why"], "[EXPRESSION]", "show the chain of statements and commands that made a value", Debugger::why),
    command(&["cause"], "[LINK] OPERAND", "go on from an operand of the chain's last link, or of another", Debugger::cause),
    command(&["unroll"], "[LINK]", "go on through every update of a sum or the like", Debugger::unroll_link),
    command(&["visit"], "LINK", "go to a link's statement or command", Debugger::go_to_link),
    command(&["help", "h"], "", "list the commands", |_, _| said(help())),
    command(&["quit", "q"], "", "leave", |_, _| Ok(Reply { wants_to_quit: true, ..Reply::default() })),
];

fn help() -> String {
    let describe = |command: &Command| {
        format!(
            "{:<34} {}",
            format!("{} {}", command.names[..command.names.len().min(2)].join(", "), command.arguments),
            command.help
        )
    };
    lines(COMMANDS.iter().map(describe), "")
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
    optional(text)?.context("this command needs a number")
}

fn optional<T: std::str::FromStr>(text: &str) -> Result<Option<T>> {
    (!text.is_empty()).then(|| text.parse().map_err(|_| anyhow!("expected a number, not `{text}`"))).transpose()
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// A line's command and its arguments. A name may be cut short, as long as only one command starts so.
fn split_command(line: &str) -> Option<(&'static Command, &str)> {
    let (name, arguments) = line.split_at(line.find(|c: char| !c.is_alphabetic() && c != '-').unwrap_or(line.len()));
    let starting = Vec::from_iter(COMMANDS.iter().filter(|each| each.names[0].starts_with(name)));
    let only = if let [only] = starting[..] { Some(only) } else { None };
    Some((COMMANDS.iter().find(|each| each.names.contains(&name)).or(only)?, arguments))
}

/// Whether a line starts with a command.
pub fn names_command(line: &str) -> bool {
    split_command(line.trim()).is_some()
}

impl Debugger {
    /// Carries out one line.
    pub fn execute(&mut self, line: &str) -> Result<Reply> {
        let line = line.trim();
        if line.is_empty() {
            return Ok(Reply::default());
        }
        let Some((command, arguments)) = split_command(line) else {
            bail!(unknown_name("command", split_word(line).0, COMMANDS.iter().map(|each| each.names[0])))
        };
        ensure!(arguments.is_empty() || !command.arguments.is_empty(), "`{}` takes no arguments", command.names[0]);
        self.answer(|debugger| (command.run)(debugger, arguments.trim()))
    }
}
