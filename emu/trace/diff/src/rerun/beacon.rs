//! Tells the parent process what the child is doing, so that only time in the driver counts against the driver.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// In our own code.
    #[default]
    Own,
    /// In the driver, for a call of ours: opening the device, or giving a command its inputs.
    Preparing,
    /// In the driver, for the command itself or its results.
    Running,
    /// The command has failed in a way that leaves the device of no use to this process.
    Lost,
    Finished,
}

const PHASES: [Phase; 5] = [Phase::Own, Phase::Preparing, Phase::Running, Phase::Lost, Phase::Finished];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub phase: Phase,
    /// The index of the command in the source trace, once the process has come to its first.
    pub command: Option<usize>,
    /// Tells two stays in one phase apart.
    count: u64,
}

pub struct Beacon {
    file: File,
    position: Cell<Position>,
}

impl Beacon {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        Ok(Self { file, position: Cell::default() })
    }

    pub fn reach(&self, command: Option<usize>) {
        self.position.set(Position { command, ..self.position.get() });
        self.enter(Phase::Own);
    }

    pub fn enter(&self, phase: Phase) {
        let Position { command, count, .. } = self.position.get();
        self.position.set(Position { phase, command, count: count + 1 });
        let words = [phase as u64, command.map_or(0, |index| index as u64 + 1), count];
        // The parent has written these bytes before, so the disk cannot be too full for them.
        let _ = self.file.write_all_at(words.map(u64::to_ne_bytes).as_flattened(), 0);
    }

    pub fn during<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        self.enter(phase);
        let result = work();
        self.enter(Phase::Own);
        result
    }

    /// What the other process has written last.
    pub fn read(&self) -> io::Result<Position> {
        let mut words = [[0; 8]; 3];
        self.file.read_exact_at(words.as_flattened_mut(), 0)?;
        let [phase, command, count] = words.map(u64::from_ne_bytes);
        let phase = PHASES.get(phase as usize).copied().unwrap_or_default();
        Ok(Position { phase, command: (command as usize).checked_sub(1), count })
    }
}
