//! The bytes that a command can reach on a machine, and keeping them.

use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::{Command, MemoryId, Work};
use wavegrind_device::{Error, Machine, Usage};
use wavegrind_memory::Storage;
use wavegrind_trace::{Objects, PIECE_BYTES, Patch, Touch, Writer};

/// A range of one allocation.
#[derive(Clone)]
pub struct Stretch {
    pub root: MemoryId,
    pub storage: Arc<Storage>,
    pub range: Range<usize>,
    pub writes: bool,
}

/// What a command may read or change. Of a launch's arguments, only those that the kernel uses count.
pub fn stretches(machine: &Machine, objects: &Objects, command: &Command) -> Result<Vec<Stretch>, Error> {
    let info = match command {
        Command::Run { work: Work::Launch(launch), .. } => Some(machine.kernel_info(launch.program, &launch.kernel)?),
        _ => None,
    };
    let touches = objects.touched_by(command).map_err(|_| Error::Malformed("there is no such memory object"))?;
    let mut found: Vec<Stretch> = Vec::new();
    for Touch { memory, object, range, writes, argument, .. } in touches {
        let Usage { reads, writes } = match (&info, argument) {
            (Some(info), Some(number)) => info.usage.get(number).copied().unwrap_or_default(),
            (Some(info), None) => info.indirect_usage,
            (None, _) => Usage { reads: true, writes },
        };
        match found.iter_mut().find(|known| known.root == object.root && known.range == range) {
            Some(known) => known.writes |= writes,
            None if reads || writes => {
                found.push(Stretch { root: object.root, storage: machine.region(memory)?.storage, range, writes });
            }
            None => {}
        }
    }
    Ok(found)
}

impl Stretch {
    pub(crate) fn widen(&mut self) {
        self.range = 0..self.storage.size();
    }

    /// Puts its present bytes in the trace.
    pub(crate) fn store(&self, writer: &Writer) -> Patch {
        self.store_from(&self.storage, writer)
    }

    /// Takes the bytes from a copy of its storage.
    pub(crate) fn store_from(&self, copy: &Storage, writer: &Writer) -> Patch {
        let pieces = || self.range.clone().step_by(PIECE_BYTES).map(|at| at..self.range.end.min(at + PIECE_BYTES));
        let mut definedness = self.storage.definedness();
        let has_undefined = definedness.first_undefined(self.range.clone()).is_some();
        let bits = |piece: Range<usize>| {
            writer.store(&definedness.undefined_bits(piece.clone()).unwrap_or_else(|| vec![0; piece.len()]))
        };
        Patch {
            memory: self.root,
            offset: self.range.start,
            data: pieces().map(|piece| writer.store(&copy.to_vec(piece))).collect(),
            undefined: has_undefined.then(|| pieces().map(bits).collect()),
        }
    }
}

/// Memory as it was, so that a launch can be undone.
#[derive(Default)]
pub struct Snapshot(Vec<Saved>);

struct Saved {
    storage: Arc<Storage>,
    offset: usize,
    bytes: Vec<u8>,
    undefined: Option<Vec<u8>>,
}

impl Snapshot {
    /// Keeps the stretches that may be written.
    pub fn of(stretches: &[Stretch]) -> Self {
        let mut snapshot = Self::default();
        for Stretch { storage, range, .. } in stretches.iter().filter(|stretch| stretch.writes) {
            snapshot.add(storage, range.clone());
        }
        snapshot
    }

    pub fn add(&mut self, storage: &Arc<Storage>, range: Range<usize>) {
        let undefined = storage.definedness().undefined_bits(range.clone());
        self.0.push(Saved { storage: storage.clone(), offset: range.start, bytes: storage.to_vec(range), undefined });
    }

    pub fn restore(&self) -> Result<(), Error> {
        // Host memory may be read-only, as long as nothing has changed it.
        for Saved { storage, offset, bytes, undefined } in &self.0 {
            if !storage.host_writes_directly() || storage.to_vec(*offset..offset + bytes.len()) != *bytes {
                storage.write(*offset, bytes);
            }
            undefined.iter().try_for_each(|bits| storage.definedness().set_undefined_bits(*offset, bits))?;
        }
        Ok(())
    }
}
