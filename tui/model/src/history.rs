//! Who touched some bytes, and how often each element was touched.

use crate::Direction::Forward;
use crate::bytes::Bytes;
use crate::tape::TapedAccess;
use crate::value::{UNDEFINED, format_scalar};
use crate::{Debugger, MemorySource, Rerun, Sheet, Spot};
use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;
use wavegrind_command::{MemoryId, Residence};
use wavegrind_findings::Location;
use wavegrind_findings::text::coordinates;
use wavegrind_ir::{Scalar, little_endian};
use wavegrind_replay::accesses::{self, Filter, Memory};
use wavegrind_replay::history::{self, Deed};
use wavegrind_replay::{Buffer, Error};
use wavegrind_trace::access::Op;
use wavegrind_trace::{Contents, Object};

/// At least this many of the latest events are kept. Earlier ones may be dropped.
const MAX_EVENTS: usize = 1000;

/// One entry of a history.
#[derive(Clone, Debug)]
pub struct Event {
    pub command: usize,
    pub writes: bool,
    text: String,
    /// Later reads from the same line are only counted.
    line: Option<u32>,
    /// As the compiler knows it, until `line` is the one that the user knows.
    location: Option<Location>,
    repeats: u64,
    /// The work-item, and how often it had touched the bytes before in this launch.
    actor: Option<([u64; 3], usize)>,
    spot: Spot,
}

impl std::fmt::Display for Event {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "command {}: {}", self.command, self.text)?;
        self.line.iter().try_for_each(|line| write!(f, " at line {line}"))?;
        if self.repeats > 0 { write!(f, ", and {} more reads", self.repeats) } else { Ok(()) }
    }
}

struct EventLog<'a> {
    spot: &'a Spot,
    scalar: Scalar,
    events: Vec<Event>,
    touches: FxHashMap<(usize, [u64; 3]), usize>,
}

impl EventLog<'_> {
    fn show(&self, data: &[u8], undefined: &[u8]) -> String {
        if undefined.iter().any(|&bits| bits != 0) {
            return UNDEFINED.into();
        }
        let numbers = data.chunks(self.scalar.size() as usize).take(16);
        Vec::from_iter(numbers.map(|bytes| format_scalar(self.scalar, little_endian(bytes), false))).join(", ")
    }

    fn add(&mut self, command: usize, writes: bool, text: String) -> &mut Event {
        if self.events.len() == 2 * MAX_EVENTS {
            self.events.drain(..MAX_EVENTS);
        }
        self.events.push_mut(Event {
            command,
            writes,
            text,
            line: None,
            location: None,
            repeats: 0,
            actor: None,
            spot: self.spot.clone(),
        })
    }

    fn add_access(
        &mut self,
        command: usize,
        (item, dimensions): ([u64; 3], u32),
        line: u32,
        writes: bool,
        deed: String,
    ) {
        let count = self.touches.entry((command, item)).or_default();
        let earlier = std::mem::replace(count, *count + 1);
        match self.events.last_mut() {
            Some(last) if !writes && !last.writes && (last.command, last.line) == (command, Some(line)) => {
                last.repeats += 1
            }
            _ => {
                let event = self.add(command, writes, format!("work-item {} {deed}", coordinates(item, dimensions)));
                event.line = Some(line);
                event.actor = Some((item, earlier));
            }
        }
    }

    fn add_recorded(&mut self, history::Event { command, step, deed }: history::Event) {
        let show = |contents: &Contents| self.show(&contents.bytes, &contents.undefined);
        match deed {
            Deed::HostWrite(change) => {
                _ = self.add(command, true, format!("before it, the host writes {}", show(change.after)))
            }
            Deed::Write(change) => _ = self.add(command, true, format!("{} writes {}", step.call, show(change.after))),
            Deed::Read(contents) => _ = self.add(command, false, format!("{} reads {}", step.call, show(contents))),
            Deed::Access(access) => {
                // The access may be wider than the spot, whose bytes alone are shown.
                let skipped = (-access.filtered_offset).max(0) as usize;
                let ours =
                    |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().skip(skipped).take(self.spot.range.len()));
                let value = access.values.map(|values| self.show(&ours(&values.after), &[])).unwrap_or_default();
                let verb = ["reads", "writes", "atomically makes it"][access.op as usize];
                let who = (access.work_item, step.launch().map_or(1, |launch| launch.grid.dimensions));
                let line = access.location.map_or(0, |at| at.line);
                self.add_access(command, who, line, access.op != Op::Load, format!("{verb} {value}"));
                if let Some(event) = self.events.last_mut().filter(|event| event.repeats == 0) {
                    event.location = access.location.cloned();
                }
            }
        }
    }
}

impl Rerun {
    /// Plays the whole group, visits each access to an object at the stop after it, and returns to the present stop.
    fn review(&mut self, object: usize, mut visit: impl FnMut(&Self, &TapedAccess)) -> Result<()> {
        let group = self.group;
        let tick = self.tape.tick();
        let lane = self.lane;
        let frame = self.frame;
        self.search(group, |rerun| {
            let accesses = rerun.tape.latest_accesses();
            accesses.iter().filter(|access| access.object == object).for_each(|access| visit(rerun, access));
            Ok(false)
        })?;
        self.show(group, tick, Forward)?;
        self.lane = lane;
        self.frame = frame;
        Ok(())
    }

    /// Logs the present group's accesses to some bytes of a local object.
    fn log_local(&mut self, object: usize, log: &mut EventLog) -> Result<()> {
        let range = log.spot.range.clone();
        self.review(object, |rerun, access| {
            let line = rerun.program.line(access.span).map_or(0, |at| rerun.line_name(at.file, at.row).1);
            for lane in access.lanes_in(range.start as i64..range.end as i64) {
                let Bytes { data, undefined } = rerun.tape.read(object, range.clone(), 0);
                let deed =
                    if access.writes { format!("writes {}", log.show(&data, &undefined)) } else { "reads it".into() };
                let who = (rerun.tape.items[access.wave * rerun.width() + lane], rerun.grid.dimensions);
                log.add_access(rerun.command, who, line, access.writes, deed);
            }
        })
    }
}

fn device_object(root: MemoryId, range: &std::ops::Range<usize>) -> Object {
    Object {
        root,
        offset: range.start,
        size: range.len(),
        image: None,
        residence: Residence::Device,
        access: wavegrind_command::Access::ReadWrite,
    }
}

impl Debugger {
    /// All that touches some bytes: in the whole trace or, for local memory, in the present group.
    pub fn history(&mut self, spot: &Spot, scalar: Scalar) -> Result<Vec<Event>> {
        let mut log = EventLog { spot, scalar, events: Vec::new(), touches: FxHashMap::default() };
        match spot.source {
            MemorySource::Host => bail!("the host's memory has no history; ask for the buffer's"),
            MemorySource::Device(root) => self.log_recorded(root, &mut log)?,
            MemorySource::Local(object) => self.rerun_mut()?.log_local(object, &mut log)?,
        }
        for event in &mut log.events {
            let Some(location) = event.location.take() else { continue };
            let program = self.program(event.command)?;
            event.line = program.find(&location).map(|at| program.name_of(at).1).or(event.line);
        }
        Ok(log.events)
    }

    fn log_recorded(&self, root: MemoryId, log: &mut EventLog) -> Result<()> {
        let trace = self.trace();
        let process = trace.process_of(self.command.min(trace.len().saturating_sub(1)))?;
        let object = device_object(root, &log.spot.range);
        let buffer = Buffer { process, memory: root, object, made_by: 0, element: None };
        let bytes = (&buffer, 0..log.spot.range.len());
        let activity = &self.activity;
        let progress = |share: f64| _ = activity.reach(format!("history, {:.0}%", 100.0 * share));
        history::visit(&mut self.new_replayer(), bytes, usize::MAX, &progress, &mut |event| {
            log.add_recorded(event);
            activity.check().map_err(|error| Error::Request(error.to_string()))
        })?;
        Ok(())
    }

    /// Goes to an event: into its work-item, if it has one.
    pub fn visit(&mut self, event: &Event) -> Result<()> {
        let Some((item, skipped)) = event.actor else { return self.go_to(event.command) };
        self.open_launch(event.command)?.go_to_access(item, |rerun| rerun.places(&event.spot), skipped, None).map(drop)
    }

    /// Goes to the last write to some bytes, up to the end of the present command.
    pub fn visit_writer(&mut self, spot: &Spot, scalar: Scalar) -> Result<String> {
        let events = self.history(spot, scalar)?;
        let write = events.iter().rfind(|event| event.writes && event.command <= self.command);
        let write = write.context("nothing has written these bytes")?;
        self.visit(write).map(|()| write.to_string())
    }

    /// How often the present launch touches each element of a sheet. For local memory, the present group counts.
    pub fn heat(&mut self, sheet: &Sheet) -> Result<Vec<u32>> {
        let mut counts = vec![0u32; sheet.len()];
        let size = sheet.scalar.size() as i64;
        let mut count = |offset: i64, bytes: u32| {
            let elements =
                (offset.max(0) / size) as usize..((offset + i64::from(bytes) + size - 1).max(0) / size) as usize;
            counts
                .iter_mut()
                .take(elements.end)
                .skip(elements.start)
                .for_each(|count| *count = count.saturating_add(1));
        };
        match sheet.whole.source {
            MemorySource::Local(object) => self
                .rerun_mut()?
                .review(object, |_, access| access.lanes.iter().for_each(|&(_, offset)| count(offset, access.bytes)))?,
            MemorySource::Device(root) if self.timeline.launches.contains(&self.command) => {
                let mut replayer = self.new_replayer();
                let objects = self.trace().objects_before(self.command)?;
                let filter = Filter {
                    memory: Some(Memory::Object(device_object(root, &sheet.whole.range))),
                    ..Filter::default()
                };
                let activity = &self.activity;
                let progress = |share: f64| _ = activity.reach(format!("counting accesses, {:.0}%", 100.0 * share));
                replayer.seek(self.command);
                accesses::visit(&mut replayer, &objects, &filter, &progress, &mut |access| {
                    count(access.filtered_offset, access.size);
                    activity.check().map_err(|error| Error::Request(error.to_string()))
                })?;
            }
            _ => bail!("only a launch has a heat map"),
        }
        Ok(counts)
    }
}
