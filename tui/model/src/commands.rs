//! The command line, with gdb's names.

use crate::Direction::{self, Backward, Forward};
use crate::breakpoints::{Trigger, Watch};
use crate::debugger::Follow;
use crate::motion::Stride;
use crate::program::Place;
use crate::report::lines;
use crate::value::scalar_of;
use crate::{Debugger, Rerun, Spot, Value, What, parse_coordinates};
use anyhow::{Context, Result, anyhow, bail, ensure};
use wavegrind_findings::unknown_name;
use wavegrind_ir::{CType, Scalar};

/// What a command has to say.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub text: String,
    /// Whether the debugger has gone somewhere, which [`Debugger::position`] describes.
    pub has_moved: bool,
    pub wants_to_quit: bool,
}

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
    command(&["delete", "d"], "[N...]", "remove breakpoints, or all of them", Debugger::delete),
    command(&["disable"], "N", "keep a breakpoint from stopping", |d, n| d.set_enabled(n, false)),
    command(&["enable"], "N", "let it stop again", |d, n| d.set_enabled(n, true)),
    command(&["continue", "c", "cont"], "", "run to a breakpoint", |d, _| moved(d.resume(Forward)?)),
    command(&["reverse-continue", "rc"], "", "the same, backwards", |d, _| moved(d.resume(Backward)?)),
    command(&["run", "r"], "", "continue from the start of the trace", |d, _| d.go_to(0).and_then(|()| moved(d.resume(Forward)?))),
    command(&["step", "s"], "[N]", "go to the next line", |d, n| d.steps(Stride::Line, Forward, n)),
    command(&["reverse-step", "rs"], "[N]", "the same, backwards", |d, n| d.steps(Stride::Line, Backward, n)),
    command(&["next", "n"], "[N]", "go to the next line, over calls", |d, n| d.steps(Stride::Over, Forward, n)),
    command(&["reverse-next", "rn"], "[N]", "the same, backwards", |d, n| d.steps(Stride::Over, Backward, n)),
    command(&["stepi", "si"], "[N]", "go to the next statement", |d, n| d.steps(Stride::Statement, Forward, n)),
    command(&["reverse-stepi", "rsi"], "[N]", "the same, backwards", |d, n| d.steps(Stride::Statement, Backward, n)),
    command(&["finish", "fin"], "", "leave the function", |d, _| d.steps(Stride::Out, Forward, "")),
    command(&["reverse-finish", "rfin"], "", "go back to its call", |d, _| d.steps(Stride::Out, Backward, "")),
    command(&["barrier"], "[N]", "run to the next barrier", |d, n| d.steps(Stride::Barrier, Forward, n)),
    command(&["reverse-barrier"], "[N]", "the same, backwards", |d, n| d.steps(Stride::Barrier, Backward, n)),
    command(&["nan"], "", "run to the first NaN, from the start of this launch", |d, _| moved(d.run_to_nan()?)),
    command(&["follow"], "[item|wavefront|group]", "choose whose lines a step counts", Debugger::set_follow),
    command(&["command"], "N", "go to a command of the trace", Debugger::go_to_command),
    command(&["finding"], "N", "go to a finding's line and work-item", Debugger::go_to_finding),
    command(&["other"], "", "go to the other side of a race", |d, _| moved(d.visit_other_side()?)),
    command(&["difference"], "", "go to the next command whose result differs", Debugger::go_to_difference),
    command(&["group", "workgroup"], "X [Y [Z]]", "go to a work-group", Debugger::go_to_group),
    command(&["wavefront", "wave", "thread"], "N", "go to a wavefront of this group", Debugger::go_to_wave),
    command(&["item", "workitem"], "X [Y [Z]]", "go to a work-item, by its global id", Debugger::go_to_item),
    command(&["lane"], "N", "select a lane of this wavefront", Debugger::select_lane),
    command(&["print", "p"], "[/x] EXPRESSION", "show an OpenCL C expression's value", Debugger::print),
    command(&["x"], "[/COUNT][x] POINTER", "show the elements that a pointer leads to", Debugger::examine),
    command(&["whatis", "ptype"], "EXPRESSION", "show its type", |d, text| said(format!("type = {}", d.rerun_mut()?.compile(text)?.ty))),
    command(&["display"], "EXPRESSION", "show it at every stop", Debugger::display),
    command(&["undisplay"], "[N]", "stop that", Debugger::undisplay),
    command(&["info", "i"], "TOPIC", "locals, lanes, breakpoints, commands, findings", Debugger::info),
    command(&["backtrace", "bt", "where"], "", "show the call stack", |d, _| said(d.rerun_mut()?.backtrace().join("\n"))),
    command(&["frame", "f"], "[N]", "select a frame of it", |d, n| d.select_frame(n, |frame, n| Some(n.unwrap_or(frame)))),
    command(&["up"], "[N]", "select the caller", |d, n| d.select_frame(n, |frame, n| frame.checked_add(n.unwrap_or(1)))),
    command(&["down"], "[N]", "select the callee", |d, n| d.select_frame(n, |frame, n| frame.checked_sub(n.unwrap_or(1)))),
    command(&["list", "l"], "[LINE]", "show the source", |d, line| said(d.rerun_mut()?.list(optional(line)?))),
    command(&["memory"], "[NAME]", "show the memory of this kernel or transfer", Debugger::memory),
    command(&["history"], "ELEMENT", "list all that touches an element, such as `out[5]`", Debugger::list_history),
    command(&["writer"], "ELEMENT", "go to the work-item that wrote it last", Debugger::go_to_writer),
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

/// Takes `/FORMAT` off an expression.
fn split_format(text: &str) -> Result<(&str, &str)> {
    let (format, expression) = text.strip_prefix('/').map_or(("", text), split_word);
    ensure!(!expression.is_empty(), "this command needs an expression");
    Ok((format, expression))
}

fn is_hex(format: &str) -> Result<bool> {
    ensure!(matches!(format, "" | "x" | "d"), "`/{format}` is not a format; use /x for hexadecimal");
    Ok(format == "x")
}

fn split_condition(text: &str) -> (&str, Option<&str>) {
    let at = text.find(" if ").or(text.find(" if("));
    at.map_or((text, None), |at| (text[..at].trim(), Some(text[at + " if".len()..].trim())))
}

impl Debugger {
    /// Carries out one line. A name may be cut short, as long as only one command starts so.
    pub fn execute(&mut self, line: &str) -> Result<Reply> {
        let line = line.trim();
        let (name, arguments) =
            line.split_at(line.find(|c: char| !c.is_alphabetic() && c != '-').unwrap_or(line.len()));
        if line.is_empty() {
            return Ok(Reply::default());
        }
        let starting = Vec::from_iter(COMMANDS.iter().filter(|each| each.names[0].starts_with(name)));
        let only = if let [only] = starting[..] { Some(only) } else { None };
        let Some(command) = COMMANDS.iter().find(|each| each.names.contains(&name)).or(only) else {
            bail!(unknown_name("command", split_word(line).0, COMMANDS.iter().map(|each| each.names[0])))
        };
        ensure!(arguments.is_empty() || !command.arguments.is_empty(), "`{}` takes no arguments", command.names[0]);
        let reply = (command.run)(self, arguments.trim())?;
        if let Some(rerun) = self.rerun.as_mut().filter(|rerun| rerun.is_placed()) {
            self.displays.iter().try_for_each(|text| rerun.prepare_for(text))?;
        }
        Ok(reply)
    }

    fn add_breakpoint(&mut self, text: &str) -> Result<Reply> {
        let (at, condition) = split_condition(text);
        ensure!(!at.is_empty(), "say where to stop, as in `break 7 if l == 5`");
        let place = match at.rsplit_once(':') {
            Some((file, line)) => Place::Line(Some(file.into()), number(line)?),
            None => at.parse().map_or_else(|_| Place::Function(at.into()), |line| Place::Line(None, line)),
        };
        let (earlier, later) =
            self.timeline.launches.split_at(self.timeline.launches.partition_point(|&at| at < self.command));
        for launch in [later, earlier].concat() {
            let program = self.program(launch)?;
            if let Some(line) = program.resolve(&place) {
                let (file, line) = program.name(line.file, line.row);
                return said(format!(
                    "Breakpoint {} at {file}:{line}",
                    self.breakpoints.add(Trigger::At(place, None), condition)
                ));
            }
        }
        match place {
            Place::Line(..) => bail!("no kernel of the trace has a statement at or after line {at}"),
            Place::Function(_) => bail!("no kernel of the trace has or calls a function `{at}`"),
        }
    }

    fn add_watchpoint(&mut self, text: &str) -> Result<Reply> {
        let (text, condition) = split_condition(text);
        ensure!(!text.is_empty(), "say what to watch, as in `watch tile[3]`");
        let mut watch = Watch::new(text);
        if let Ok(rerun) = self.rerun_mut() {
            rerun.prepare_for(text)?;
            watch.settle(rerun)?;
        }
        said(format!("Watchpoint {}: {text}", self.breakpoints.add(Trigger::Watch(watch), condition)))
    }

    fn delete(&mut self, numbers: &str) -> Result<Reply> {
        let doomed: Vec<usize> =
            numbers.split_whitespace().map(|each| Ok(self.breakpoints.get(each)?.number)).collect::<Result<_>>()?;
        self.breakpoints.all.retain(|each| !doomed.is_empty() && !doomed.contains(&each.number));
        said("")
    }

    fn set_enabled(&mut self, number: &str, is_enabled: bool) -> Result<Reply> {
        self.breakpoints.get(number)?.is_enabled = is_enabled;
        said("")
    }

    fn steps(&mut self, stride: Stride, direction: Direction, count: &str) -> Result<Reply> {
        for _ in 0..optional::<u64>(count)?.unwrap_or(1) {
            self.activity.check()?;
            if let Some(report) = self.step(stride, direction)? {
                return moved(report);
            }
        }
        moved("")
    }

    fn set_follow(&mut self, name: &str) -> Result<Reply> {
        let named = Follow::ALL.into_iter().find(|each| each.name() == name);
        let next = name.is_empty().then(|| Follow::ALL[(self.follow as usize + 1) % Follow::ALL.len()]);
        self.follow =
            named.or(next).ok_or_else(|| anyhow!(unknown_name("unit", name, Follow::ALL.map(Follow::name))))?;
        said(format!("Steps follow the {}.", self.follow.name()))
    }

    fn go_to_command(&mut self, index: &str) -> Result<Reply> {
        let index = number(index)?;
        self.trace().process_of(index)?;
        self.go_to(index).and_then(|()| moved(""))
    }

    fn go_to_finding(&mut self, text: &str) -> Result<Reply> {
        let (index, count) = (number::<usize>(text)?.wrapping_sub(1), self.timeline.findings.len());
        ensure!(index < count, "there is no finding {text}; the trace has {count}, and `info findings` lists them");
        self.visit_finding(index, 0)?;
        moved(self.timeline.findings[index].render())
    }

    fn go_to_difference(&mut self, _: &str) -> Result<Reply> {
        ensure!(self.counterpart.is_some(), "there is no other run; give two traces, or --against");
        let differences = &self.timeline.differences;
        let next = differences.iter().find(|each| each.command > self.command).or(differences.first());
        let next = next.context("the two runs do not differ")?.clone();
        self.go_to(next.command).and_then(|()| moved(next.details))
    }

    /// The present launch or else the next, in which the caller must show a group.
    fn launch(&mut self) -> Result<&mut Rerun> {
        self.open_launch(self.upcoming_launch()?)
    }

    fn go_to_group(&mut self, id: &str) -> Result<Reply> {
        let (id, rerun) = (parse_coordinates(id)?, self.launch()?);
        rerun.switch_to(rerun.group_index(id)?, 0, u64::MAX)?;
        rerun.select_from(rerun.mask());
        moved("")
    }

    fn go_to_wave(&mut self, text: &str) -> Result<Reply> {
        let (wave, rerun) = (number(text)?, self.rerun_mut()?);
        ensure!(wave < rerun.wave_count(), "there is no wavefront {wave}; the last is {}", rerun.wave_count() - 1);
        rerun.switch_to(rerun.group, wave, u64::MAX)?;
        rerun.select_from(rerun.mask());
        moved("")
    }

    fn go_to_item(&mut self, id: &str) -> Result<Reply> {
        let id = parse_coordinates(id)?;
        self.launch()?.go_to_item(id).and_then(|()| moved(""))
    }

    fn select_lane(&mut self, text: &str) -> Result<Reply> {
        let (lane, rerun) = (number(text)?, self.rerun_mut()?);
        ensure!(lane < rerun.items().len(), "there is no lane {lane}; the last is {}", rerun.items().len() - 1);
        rerun.lane = lane;
        moved("")
    }

    fn select_frame(&mut self, text: &str, choose: fn(usize, Option<usize>) -> Option<usize>) -> Result<Reply> {
        let (given, rerun) = (optional(text)?, self.rerun_mut()?);
        let frame = choose(rerun.frame, given).filter(|&frame| frame < rerun.points().count());
        rerun.frame = frame.context("the call stack has no such frame")?;
        moved("")
    }

    /// The launch, ready to evaluate an expression.
    fn ready_for(&mut self, text: &str) -> Result<&Rerun> {
        let rerun = self.rerun_mut()?;
        rerun.prepare_for(text).map(|()| &*rerun)
    }

    fn print(&mut self, text: &str) -> Result<Reply> {
        let (format, text) = split_format(text)?;
        let rerun = self.ready_for(text)?;
        let value = rerun.format(&rerun.evaluate(text, rerun.lane)?, is_hex(format)?);
        self.printed += 1;
        said(format!("${} = {value}", self.printed))
    }

    fn examine(&mut self, text: &str) -> Result<Reply> {
        let (format, text) = split_format(text)?;
        let (count, format) = format.split_at(format.find(|c: char| !c.is_ascii_digit()).unwrap_or(format.len()));
        let (count, as_hex) = (optional(count)?.unwrap_or(1u32), is_hex(format)?);
        let rerun = self.ready_for(&format!("({text})[0]"))?;
        let start = rerun.evaluate(&format!("&({text})[0]"), rerun.lane)?;
        let CType::Pointer(to) = &start.ty else { bail!("`{text}` is not a pointer") };
        let ty = CType::Array(to.ty.clone().into(), Some(count.into()));
        let bytes = rerun.read_memory(start.bits(), ty.size(rerun.target()).unwrap_or(0) as usize, rerun.lane)?;
        said(rerun.format(&Value { ty, bytes }, as_hex))
    }

    fn display(&mut self, text: &str) -> Result<Reply> {
        let rerun = self.ready_for(split_format(text)?.1)?;
        rerun.compile(text)?;
        let value = rerun.show_value(text, rerun.lane, false);
        self.displays.push(text.into());
        said(format!("{}: {text} = {value}", self.displays.len()))
    }

    fn undisplay(&mut self, text: &str) -> Result<Reply> {
        match optional::<usize>(text)? {
            None => self.displays.clear(),
            Some(number) if (1..=self.displays.len()).contains(&number) => _ = self.displays.remove(number - 1),
            Some(number) => bail!("there is no display {number}"),
        }
        said("")
    }

    fn info(&mut self, text: &str) -> Result<Reply> {
        const TOPICS: [&str; 8] =
            ["locals", "lanes", "breakpoints", "watchpoints", "commands", "findings", "differences", "args"];
        let (name, rest) = split_word(text);
        said(match TOPICS.into_iter().find(|topic| !name.is_empty() && topic.starts_with(name)) {
            Some("locals" | "args") => self.rerun_mut()?.locals(),
            Some("lanes") => self.ready_for(rest)?.lane_table(rest)?,
            Some("breakpoints" | "watchpoints") => self.list_breakpoints(),
            Some("commands") => self.list_rows(|_| true, "The trace is empty."),
            Some("findings") => self.list_rows(|what| matches!(what, What::Finding { .. }), "No findings."),
            Some(_) => self.list_rows(|what| matches!(what, What::Difference { .. }), "No differences."),
            None => bail!(unknown_name("topic", name, TOPICS)),
        })
    }

    fn memory(&mut self, wanted: &str) -> Result<Reply> {
        let names = self.sheet_names()?;
        let chosen = Vec::from_iter((0..names.len()).filter(|&index| wanted.is_empty() || names[index] == wanted));
        ensure!(
            wanted.is_empty() || !chosen.is_empty(),
            unknown_name("memory", wanted, names.iter().map(String::as_str))
        );
        let sheets: Vec<_> =
            chosen.into_iter().map(|index| Ok(self.sheet(index)?.describe())).collect::<Result<_>>()?;
        said(lines(sheets, "There is no memory here."))
    }

    /// An lvalue of the kernel or, outside one, `NAME[INDEX]` of what `memory` shows.
    fn element(&mut self, text: &str) -> Result<(Spot, Scalar)> {
        if self.rerun().is_some() {
            let rerun = self.ready_for(split_format(text)?.1)?;
            let (object, range) = rerun.place_of(text)?;
            return Ok((rerun.spot(object, range)?, scalar_of(&rerun.compile(text)?.ty).unwrap_or(Scalar::Int)));
        }
        let (name, index) =
            text.strip_suffix(']').and_then(|text| text.split_once('[')).context("name an element, as in `out[5]`")?;
        let (names, index) = (self.sheet_names()?, number(index)?);
        let sheet = names.iter().position(|each| each == name);
        let sheet =
            self.sheet(sheet.ok_or_else(|| anyhow!(unknown_name("memory", name, names.iter().map(String::as_str))))?)?;
        ensure!(index < sheet.len(), "`{name}` has only {} elements", sheet.len());
        Ok((sheet.spot(index), sheet.scalar))
    }

    fn list_history(&mut self, text: &str) -> Result<Reply> {
        let (spot, scalar) = self.element(text)?;
        said(lines(self.history(&spot, scalar)?.iter().map(ToString::to_string), "Nothing touches it."))
    }

    fn go_to_writer(&mut self, text: &str) -> Result<Reply> {
        let (spot, scalar) = self.element(text)?;
        moved(self.visit_writer(&spot, scalar)?)
    }
}
