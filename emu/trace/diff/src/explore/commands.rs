//! Compares two runs of a program whose commands ran in different orders.
//!
//! Memory between two commands may rightly differ, so only what the host reads or maps is compared.

use crate::Result;
use crate::elements::Elements;
use crate::window::Window;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::VecDeque;
use std::hash::BuildHasher;
use wavegrind_command::{Command, MemoryId, QueueId, Rect, Work};
use wavegrind_findings::{Cause, Finding, Kind, Severity};
use wavegrind_ir::{CType, Scalar};
use wavegrind_replay::{Catalog, Setup};
use wavegrind_schedule::Schedule;
use wavegrind_trace::{Step, Trace};

/// Whether any process used more than one queue.
pub fn has_several_queues(trace: &Trace) -> Result<bool> {
    let mut queues = FxHashMap::default();
    for index in 0..trace.len() {
        if let Command::Run { queue, .. } = trace.step(index)?.command
            && *queues.entry(trace.process_of(index)?).or_insert(queue) != queue
        {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn has_same_order(own: &Trace, other: &Trace) -> Result<bool> {
    let queued = |trace: &Trace| {
        let signature = |step: Step| step.work().map(|_| FxBuildHasher.hash_one(format!("{:?}", step.command)));
        (0..trace.len()).filter_map(|index| trace.step(index).map(signature).transpose()).collect()
    };
    let [own, other]: [wavegrind_trace::Result<Vec<u64>>; 2] = [own, other].map(queued);
    Ok(own? == other?)
}

/// What a command shows the host.
struct Read {
    queue: QueueId,
    memory: MemoryId,
    rect: Rect,
}

impl Read {
    fn of(step: &Step) -> Option<Self> {
        let (Command::Run { queue, work, .. }, 0) = (&step.command, step.status) else { return None };
        match *work {
            Work::Read { source, transfer } => Some(Self { queue: *queue, memory: source, rect: transfer.source }),
            Work::Map(map) if map.reads => Some(Self { queue: *queue, memory: map.memory, rect: map.rect }),
            _ => None,
        }
    }

    /// What its counterpart in another run has too.
    fn key(&self, process: usize) -> impl std::hash::Hash + Eq + use<> {
        (process, self.queue, self.memory, self.rect.span())
    }
}

/// A read's bytes in the host's layout, or a map's.
fn bytes_of(trace: &Trace, step: &Step) -> Result<Vec<u8>> {
    let data = step.host_after.as_ref().or(step.effects.first().map(|patch| &patch.data));
    Ok(data.map(|data| trace.bytes(data)).transpose()?.unwrap_or_default())
}

/// The first read of one run that gave the other run other bytes. Each run comes with the schedule of its commands.
pub fn first_unlike_read(own: (&Trace, Schedule), other: (&Trace, Schedule)) -> Result<Option<Finding>> {
    let (own, own_schedule) = own;
    let (other, other_schedule) = other;
    let mut counterparts = FxHashMap::<_, VecDeque<usize>>::default();
    for index in 0..other.len() {
        if let Some(read) = Read::of(&other.step(index)?) {
            counterparts.entry(read.key(other.process_of(index)?)).or_default().push_back(index);
        }
    }
    for index in 0..own.len() {
        let step = own.step(index)?;
        let Some(read) = Read::of(&step) else { continue };
        let key = read.key(own.process_of(index)?);
        let Some(counterpart) = counterparts.get_mut(&key).and_then(VecDeque::pop_front) else { continue };
        let expected = bytes_of(own, &step)?;
        let actual = bytes_of(other, &other.step(counterpart)?)?;
        if expected == actual {
            continue;
        }
        // The host's rows may have gaps that the object's lack.
        let is_linear = read.rect.is_contiguous() && expected.len() == read.rect.volume();
        let typed = if is_linear { declaration(own, index, read.memory)? } else { None };
        let start = if typed.is_some() { read.rect.span().start } else { 0 };
        let (name, elements) = typed.unwrap_or((String::new(), Elements::Raw(Scalar::UChar)));
        let undefined = vec![0; expected.len()];
        let window = Window { name, base: 0, start, elements, pitch: None, expected, undefined, actual };
        let Some(&leaf) = window.leaves_unlike(&window.actual).first() else { continue };
        let message = format!(
            "the result depends on the order of commands: `{}`, of type `{}`, is {} under `{own_schedule}` and {} under `{other_schedule}`",
            window.elements.label(&window.name, leaf.offset),
            CType::Scalar(leaf.scalar),
            window.show(&window.expected, leaf),
            window.show(&window.actual, leaf),
        );
        return Ok(Some(Finding {
            cause: Some(Cause::CommandOrder),
            call: Some(step.call),
            notes: vec![format!("command {index} gives it to the host, from buffer {}", read.memory.0)],
            help: Some(
                "order the commands that use this memory, with events or in one in-order queue or stream".into(),
            ),
            signature: Some(format!("commands in {}", window.name)),
            ..Finding::new(Kind::OrderDependence, Severity::Error, message)
        }));
    }
    Ok(None)
}

/// The name and the type that the latest launch before a step gives a buffer.
fn declaration(trace: &Trace, before: usize, memory: MemoryId) -> Result<Option<(String, Elements)>> {
    let setups = Setup::recorded(trace)?;
    for index in Vec::from_iter(trace.lineage(trace.process_of(before)?, 0..before)).into_iter().rev() {
        let step = trace.step(index)?;
        let Some(launch) = step.launch() else { continue };
        let Some(number) = launch.arguments.iter().position(|own| own.memory() == Some(memory)) else { continue };
        let program = Catalog::new(trace, &setups).program(index, launch.program)?;
        let param = &program.kernel(launch)?.params[number];
        return Ok(Some((param.name.clone(), Elements::behind(&param.ty, program.module.target))));
    }
    Ok(None)
}
