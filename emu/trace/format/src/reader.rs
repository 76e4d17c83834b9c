//! Opens a trace, and fetches its parts on demand.

use crate::access::{self, Record};
use crate::chunk::{Header, Walk, kind};
use crate::error::damaged;
use crate::file::{self, Entry, Fork, START, Seal, TRAILER_BYTES};
use crate::v1::Payload;
use crate::wire;
use crate::{Accesses, Block, Call, Data, Ending, Error, Piece, Process, Result, Step, claims};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use wavegrind_findings::{Finding, Location};

const UNSEALED: &str = "the run was killed, its disk was full, or the file was not copied whole";

/// Steps and processes are numbered from 0, in the order in which they were written.
pub struct Trace {
    file: File,
    length: u64,
    processes: Vec<Process>,
    /// For each process that began in a fork: its parent, and how many steps of the trace came before.
    forks: Vec<Option<(usize, usize)>>,
    tags: FxHashMap<u32, usize>,
    /// Each one's offset and process.
    steps: Vec<(u64, usize)>,
    /// For each process, the indices of its own steps.
    own_steps: Vec<Vec<usize>>,
    findings: Vec<u64>,
    ending: Ending,
}

impl Trace {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe might never end.
        if !path.metadata()?.is_file() {
            return Err(Error::Foreign);
        }
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        file::check_start(&file, length)?;
        let (processes, forks, tags, steps, own_steps, findings) = Default::default();
        let ending = Ending { cut_short: Some(UNSEALED.into()), ..Ending::default() };
        let mut trace = Self { file, length, processes, forks, tags, steps, own_steps, findings, ending };
        match trace.seal()? {
            Some(Seal { index, ending }) => {
                trace.ending = ending;
                for at in index {
                    trace.record::<Vec<Entry>>(at, kind::INDEX)?.into_iter().try_for_each(|entry| trace.add(entry))?;
                }
            }
            None => {
                for header in Walk::new(&trace.file.try_clone()?, START, length) {
                    Entry::of(header?).map_or(Ok(()), |entry| trace.add(entry))?;
                }
            }
        }
        Ok(trace)
    }

    fn seal(&self) -> Result<Option<Seal>> {
        let last = Header::read(&self.file, self.length.saturating_sub(TRAILER_BYTES), self.length).ok();
        let Some(trailer) = last.filter(|header| header.kind == kind::TRAILER) else { return Ok(None) };
        let at = wire::decode(&trailer.payload(&self.file)?).map_err(damaged(trailer.at))?;
        self.record(u64::from_le_bytes(at), kind::SEAL).map(Some)
    }

    fn add(&mut self, Entry { kind, process, at }: Entry) -> Result<()> {
        match kind {
            kind::PROCESS => {
                let (fork, record): (Option<Fork>, Process) = self.record(at, kind)?;
                let before = |fork: Fork| self.steps.partition_point(|&(at, _)| at < fork.at);
                let fork = fork.map(|fork| self.tagged(fork.parent).map(|parent| (parent, before(fork))));
                self.forks.push(fork.transpose()?);
                self.tags.insert(process, self.processes.len());
                self.processes.push(record);
                self.own_steps.push(Vec::new());
            }
            kind::STEP if self.steps.last().is_some_and(|&(last, _)| last >= at) => {
                return Err(Error::Inconsistent("its index is out of order"));
            }
            kind::STEP => {
                let process = self.tagged(process)?;
                self.own_steps[process].push(self.steps.len());
                self.steps.push((at, process));
            }
            kind::FINDING => self.findings.push(at),
            _ => {}
        }
        Ok(())
    }

    /// What marks a process's chunks.
    pub(crate) fn tag(&self, process: usize) -> Option<u32> {
        self.tags.iter().find(|&(_, &own)| own == process).map(|(&tag, _)| tag)
    }

    fn tagged(&self, tag: u32) -> Result<usize> {
        self.tags.get(&tag).copied().ok_or(Error::Inconsistent("a record belongs to no process"))
    }

    fn payload(&self, at: u64, kind: u8) -> Result<Vec<u8>> {
        let header = Header::read(&self.file, at, self.length)?;
        if header.kind != kind {
            return Err(Error::Damaged { at, reason: "a chunk is not of the kind expected" });
        }
        header.payload(&self.file)
    }

    fn record<T: Payload>(&self, at: u64, kind: u8) -> Result<T> {
        T::decode(&self.payload(at, kind)?).map_err(damaged(at))
    }

    pub fn file_bytes(&self) -> u64 {
        self.length
    }

    /// Tests every checksum. Otherwise, each is tested when its chunk is read. `progress` is given offsets.
    pub fn verify(&self, mut progress: impl FnMut(u64)) -> Result<()> {
        Walk::new(&self.file, START, self.length).try_for_each(|header| {
            let header = header?;
            progress(header.at);
            header.stored(&self.file).map(drop)
        })
    }

    /// A trace that was never sealed has an ending that says so.
    pub fn ending(&self) -> &Ending {
        &self.ending
    }

    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// How many steps it has.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    fn entry(&self, index: usize) -> Result<(u64, usize)> {
        self.steps.get(index).copied().ok_or(Error::NoSuchCommand { index, count: self.len() })
    }

    pub fn step(&self, index: usize) -> Result<Step> {
        let (at, _) = self.entry(index)?;
        let step = self.record(at, kind::STEP)?;
        claims::check(&step).map_err(damaged(at))?;
        Ok(step)
    }

    pub fn process_of(&self, index: usize) -> Result<usize> {
        Ok(self.entry(index)?.1)
    }

    /// The steps in a range that make a process's state: its own, and its ancestors' before each fork.
    pub fn lineage(&self, process: usize, range: Range<usize>) -> impl Iterator<Item = usize> {
        let ancestors = std::iter::successors(Some((process, usize::MAX)), |&(child, _)| *self.forks.get(child)?);
        // An ancestor's steps before a fork all precede its child's, so the oldest comes first.
        Vec::from_iter(ancestors).into_iter().rev().flat_map(move |(process, limit)| {
            let own = self.own_steps.get(process).map_or(&[][..], Vec::as_slice);
            let end = range.end.min(limit);
            let first = own.partition_point(|&index| index < range.start);
            own[first..].iter().copied().take_while(move |&index| index < end)
        })
    }

    /// The findings that no step holds, each with the number of steps before it.
    pub fn host_findings(&self) -> impl Iterator<Item = Result<(usize, Finding)>> {
        self.findings.iter().map(|&at| Ok((self.steps_before(at), self.record(at, kind::FINDING)?)))
    }

    fn steps_before(&self, at: u64) -> usize {
        self.steps.partition_point(|&(step, _)| step < at)
    }

    /// Every API call, with its process. This reads through the file.
    pub fn calls(&self) -> impl Iterator<Item = Result<(usize, Call)>> {
        let batch = |header: Result<Header>| -> Result<Vec<(usize, Call)>> {
            let Header { kind: kind::CALLS, at, process, .. } = header? else { return Ok(Vec::new()) };
            let process = self.tagged(process)?;
            Ok(self.record::<Vec<Call>>(at, kind::CALLS)?.into_iter().map(|call| (process, call)).collect())
        };
        Walk::new(&self.file, START, self.length).map(batch).flat_map(|batch| match batch {
            Ok(calls) => calls.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    fn piece(&self, piece: &Piece) -> Result<Vec<u8>> {
        match *piece {
            Piece::Zeros(length) => Ok(vec![0; length as usize]),
            Piece::Inline(ref bytes) => Ok(bytes.clone()),
            Piece::Stored { at, length } => Some(self.payload(at, kind::DATA)?)
                .filter(|bytes| bytes.len() == length as usize)
                .ok_or(Error::Damaged { at, reason: "a piece of data has the wrong size" }),
        }
    }

    /// The part of the data that lies in a range, a piece at a time, each with its offset in the data.
    pub fn pieces<'a>(&'a self, data: &'a Data, range: Range<usize>) -> impl Iterator<Item = Result<(usize, Vec<u8>)>> {
        let starts = data.0.iter().scan(0, |next, piece| Some(std::mem::replace(next, *next + piece.len())));
        starts.zip(&data.0).filter_map(move |(start, piece)| {
            let from = range.start.max(start);
            let to = range.end.min(start + piece.len());
            let cut = |mut bytes: Vec<u8>| {
                bytes.truncate(to - start);
                bytes.drain(..from - start);
                (from, bytes)
            };
            (from < to).then(|| self.piece(piece).map(cut))
        })
    }

    pub fn bytes(&self, data: &Data) -> Result<Vec<u8>> {
        let mut bytes = room_for(data.len())?;
        data.0.iter().try_for_each(|piece| self.piece(piece).map(|piece| bytes.extend(piece)))?;
        Ok(bytes)
    }

    /// How many bytes of the file it takes, with the pieces that other data shares.
    pub fn stored_bytes(&self, data: &Data) -> Result<u64> {
        let size = |piece: &Piece| match *piece {
            Piece::Stored { at, .. } => Ok(Header::read(&self.file, at, self.length)?.end() - at),
            _ => Ok(piece.encode().len() as u64),
        };
        data.0.iter().map(size).sum()
    }

    pub fn sites(&self, accesses: &Accesses) -> Result<Vec<Option<Location>>> {
        Payload::decode(&self.bytes(&accesses.sites)?).map_err(Error::Inconsistent)
    }

    /// Visits a block's records in order, until the visitor fails.
    pub fn records<E: From<Error>>(
        &self,
        block: &Block,
        visit: impl FnMut(&Record) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        access::decode(&self.bytes(&block.records)?, visit)
    }
}

/// A size from a trace must not abort the process.
pub(crate) fn room_for(size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).map_err(io::Error::from)?;
    Ok(bytes)
}
