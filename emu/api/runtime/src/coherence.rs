//! Which writes the devices of one context lose, as each has its own copy of a memory object.
//!
//! A driver remembers the *last writer* of each buffer, sub-buffer and image, and copies the whole object from there to
//! the next device that uses it. So if two devices write one object and nothing orders them, one copy replaces the
//! other, even if they wrote different bytes. Here the command that starts first stays the last writer. The second
//! runs on a copy that is then dropped, and if it has changed that copy, the two are a `host-race`.
//!
//! Maps, unmaps and migrations never lose writes. A context with one device has none of this state.

mod clocks;

pub(crate) use clocks::{Clocks, Position, Stamp};

use crate::Memory;
use crate::platform::platform;
use parking_lot::Mutex;
use rangemap::RangeMap;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_command::{Access, DeviceId, MemoryId, Work};
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;

#[derive(Default)]
pub(crate) struct Coherence {
    pub clocks: Clocks,
    /// For each allocation, by the bytes of the objects that were written.
    last_writers: Mutex<FxHashMap<MemoryId, RangeMap<usize, Arc<Writer>>>>,
}

/// A command that has started, and may write.
pub(crate) struct Writer {
    device: DeviceId,
    position: Position,
    origin: Origin,
    kernel: Option<Arc<str>>,
}

/// An object that a command may write, and whose last writer is on another device and not ordered before it.
pub(crate) struct Conflict {
    pub memory: MemoryId,
    writers: [Arc<Writer>; 2],
}

impl Coherence {
    /// Makes a command the last writer of the objects that it may write, except those with a conflict.
    pub fn begin_writing(&self, writer: Writer, objects: &[&Memory]) -> Vec<Conflict> {
        let writer = Arc::new(writer);
        let mut conflicts = Vec::new();
        let mut last_writers = self.last_writers.lock();
        for object in objects {
            let (root, start) = object.root();
            let bytes = start..start + object.size;
            let of_root = last_writers.entry(root).or_default();
            let mut others = of_root.overlapping(bytes.clone()).map(|(_, other)| other);
            match others.find(|other| !writer.position.follows(&other.position, other.device)).cloned() {
                Some(other) => conflicts.push(Conflict { memory: object.id, writers: [other, writer.clone()] }),
                None => of_root.insert(bytes, writer.clone()),
            }
        }
        conflicts
    }

    pub fn forget(&self, allocation: MemoryId) {
        self.last_writers.lock().remove(&allocation);
    }
}

/// Those of a command's objects that it may write, and of which each device has a copy. None comes twice.
pub(crate) fn written_copies<'a>(work: &Work, objects: &'a [Arc<Memory>]) -> Vec<&'a Memory> {
    let mut written = match work {
        Work::Write { target, .. } | Work::Copy { target, .. } | Work::Fill { target, .. } => vec![*target],
        Work::Launch(launch) => {
            // If the kernel does not compile, its launch fails too.
            let info = platform().machine.kernel_info(launch.program, &launch.kernel).unwrap_or_default();
            let arguments = launch.arguments.iter().zip(&info.usage);
            arguments.filter(|(_, usage)| usage.writes).filter_map(|(argument, _)| argument.memory()).collect()
        }
        _ => Vec::new(),
    };
    written.sort_unstable();
    written.dedup();
    let is_launch = matches!(work, Work::Launch(_));
    let is_writable = |object: &Memory| !is_launch || object.flags.access() != Access::ReadOnly;
    let find = |id| objects.iter().map(Arc::as_ref).find(|object| object.id == id);
    written.into_iter().filter_map(find).filter(|object| object.is_on_cards() && is_writable(object)).collect()
}

impl Writer {
    pub fn new(device: DeviceId, position: Position, origin: Origin, work: &Work) -> Self {
        let kernel = if let Work::Launch(launch) = work { Some(launch.kernel.clone()) } else { None };
        Self { device, position, origin, kernel }
    }

    /// What messages call the command.
    fn name(&self) -> String {
        self.kernel.as_ref().map_or_else(|| self.origin.call.into(), |kernel| format!("kernel `{kernel}`"))
    }
}

impl PartialEq for Writer {
    fn eq(&self, other: &Self) -> bool {
        self.position.serial == other.position.serial
    }
}

impl Conflict {
    pub fn report(mut self) {
        // Which of the two happened to start first must not show in the report.
        self.writers.sort_by_key(|writer| writer.position.serial);
        let [earlier, later] = self.writers;
        let message = format!(
            "{} writes a memory object that {} writes on another device, and nothing orders them",
            later.name(),
            earlier.name()
        );
        let notes = vec![
            format!("they run on devices {} and {}, and each has its own copy", later.device.0, earlier.device.0),
            "one copy replaces the other as a whole, so one side's writes are lost, even those to other bytes".into(),
        ];
        let help = "give each device a buffer of its own or a sub-buffer that overlaps no other's, or put the first \
                    command's event in the second's wait list";
        let finding = Finding {
            kernel: later.kernel.as_deref().or(earlier.kernel.as_deref()).map(String::from),
            notes,
            help: Some(help.into()),
            ..Finding::new(Kind::HostRace, Severity::Error, message)
        };
        let related = earlier.origin.related(format!("the other command, {}, is enqueued", earlier.name()));
        later.origin.report(finding, Some(related));
    }
}
