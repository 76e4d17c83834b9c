//! The bytes that a command can reach on a machine, and storing them in a trace.

use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::{Command, MemoryId, Rect, Work};
use wavegrind_machine::{Error, Machine, Usage};
use wavegrind_memory::Storage;
use wavegrind_threads::Team;
use wavegrind_trace::{Objects, PIECE_BYTES, Patch, Touch, Writer, conceal};

/// Fewer are hashed before another thread would have woken.
const PIECES_FOR_A_THREAD: usize = 4;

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
    pub(crate) fn store(&self, writer: &Writer, threads: usize) -> Patch {
        self.store_from(&self.storage, writer, threads)
    }

    /// Takes the bytes from a copy of its storage.
    pub(crate) fn store_from(&self, copy: &Storage, writer: &Writer, threads: usize) -> Patch {
        let pieces = Vec::from_iter(pieces(self.range.clone()));
        let team = Team::new(threads.min(pieces.len() / PIECES_FOR_A_THREAD));
        let has_undefined = self.storage.definedness().first_undefined(self.range.clone()).is_some();
        let bits = |piece: &Range<usize>| {
            let bits = self.storage.definedness().undefined_bits(piece.clone());
            writer.store(&bits.unwrap_or_else(|| vec![0; piece.len()]))
        };
        let bytes = |piece: Range<usize>| match self.texels {
            Some(texels) => conceal(&copy.to_vec(piece.clone()), piece.start, texels.rows_near(piece)),
            None => copy.to_vec(piece),
        };
        Patch {
            memory: self.root,
            offset: self.range.start,
            data: team.map(&pieces, |piece| writer.store(&bytes(piece.clone()))).into_iter().collect(),
            undefined: has_undefined.then(|| team.map(&pieces, bits).into_iter().collect()),
        }
    }
}
