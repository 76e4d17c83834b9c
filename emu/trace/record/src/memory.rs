//! The bytes that a command can reach on a machine, and keeping them.

use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::{Command, MemoryId, Rect, Work};
use wavegrind_machine::{Error, Machine, Usage};
use wavegrind_memory::Storage;
use wavegrind_trace::{Objects, PIECE_BYTES, Patch, Touch, Writer, conceal};

/// A range of one allocation.
#[derive(Clone)]
pub struct Stretch {
    pub root: MemoryId,
    pub storage: Arc<Storage>,
    pub range: Range<usize>,
    pub writes: bool,
    /// The only bytes of the allocation that a trace may hold, if that is not all of them.
    texels: Option<Rect>,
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
                let region = match *command {
                    Command::Run { device, .. } => machine.region_on(device, memory)?,
                    _ => machine.region(memory)?,
                };
                found.push(Stretch {
                    root: object.root,
                    storage: region.storage,
                    range,
                    writes,
                    texels: object.texels_among_padding(),
                });
            }
            None => {}
        }
    }
    Ok(found)
}

pub(crate) fn pieces(Range { start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    (start..end).step_by(PIECE_BYTES).map(move |at| at..end.min(at + PIECE_BYTES))
}

impl Stretch {
    /// The latest contents of a memory object that has copies on the cards.
    pub(crate) fn latest(machine: &Machine, objects: &Objects, memory: MemoryId) -> Result<Self, Error> {
        let object = objects.get(memory).map_err(|_| Error::Malformed("there is no such memory object"))?;
        let storage = machine.region(memory)?.storage;
        Ok(Self { root: object.root, storage, range: object.whole(), writes: true, texels: None })
    }

    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        Self { range, ..self.clone() }
    }

    pub(crate) fn widen(&mut self) {
        self.range = 0..self.storage.size();
    }

    /// Puts its present bytes in the trace.
    pub(crate) fn store(&self, writer: &Writer) -> Patch {
        self.store_from(&self.storage, writer)
    }

    /// Takes the bytes from a copy of its storage.
    pub(crate) fn store_from(&self, copy: &Storage, writer: &Writer) -> Patch {
        let pieces = || pieces(self.range.clone());
        let mut definedness = self.storage.definedness();
        let has_undefined = definedness.first_undefined(self.range.clone()).is_some();
        let bits = |piece: Range<usize>| {
            writer.store(&definedness.undefined_bits(piece.clone()).unwrap_or_else(|| vec![0; piece.len()]))
        };
        let bytes = |piece: Range<usize>| match self.texels {
            Some(texels) => conceal(&copy.to_vec(piece.clone()), piece.start, texels.rows_near(piece)),
            None => copy.to_vec(piece),
        };
        Patch {
            memory: self.root,
            offset: self.range.start,
            data: pieces().map(|piece| writer.store(&bytes(piece))).collect(),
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
    copy: Storage,
}

impl Saved {
    fn is_unchanged(&self) -> bool {
        pieces(0..self.copy.size()).all(|piece| {
            self.storage.to_vec(self.offset + piece.start..self.offset + piece.end) == self.copy.to_vec(piece)
        })
    }
}

impl Snapshot {
    /// Keeps the stretches that may be written.
    pub fn of(stretches: &[Stretch]) -> Result<Self, Error> {
        let mut snapshot = Self::default();
        for Stretch { storage, range, .. } in stretches.iter().filter(|stretch| stretch.writes) {
            snapshot.add(storage, range.clone())?;
        }
        Ok(snapshot)
    }

    pub fn add(&mut self, storage: &Arc<Storage>, range: Range<usize>) -> Result<(), Error> {
        let offset = range.start;
        let copy = Storage::new(range.len(), 0, false)?;
        copy.copy_from(0, storage, range)?;
        self.0.push(Saved { storage: storage.clone(), offset, copy });
        Ok(())
    }

    pub fn restore(&self) -> Result<(), Error> {
        // Host memory may be read-only, as long as nothing has changed it.
        for saved in self.0.iter().filter(|saved| !(saved.storage.host_writes_directly() && saved.is_unchanged())) {
            saved.storage.copy_from(saved.offset, &saved.copy, 0..saved.copy.size())?;
        }
        Ok(())
    }
}
