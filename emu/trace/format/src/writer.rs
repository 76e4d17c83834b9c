//! One process's end of a trace.

use crate::chunk::{self, kind};
use crate::file::{Appender, Fork, START};
use crate::v1::Payload;
use crate::{Call, Data, Error, Piece, Process, Result, Sites, Step, Trace, conceal};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::SystemTime;
use wavegrind_command::Rect;
use wavegrind_findings::Finding;

/// Data is stored, and found again by its content, in pieces of at most this size.
pub const PIECE_BYTES: usize = 1 << 16;
/// A piece up to this size costs less inside the record that uses it.
const INLINE_BYTES: usize = 96;
/// Twice this many pieces are remembered, which covers 8 GiB of distinct data in a few megabytes.
const REMEMBERED_PIECES: usize = 1 << 16;
const BUFFERED_CALLS: usize = 256;

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64)
}

/// Appends to a trace from any thread. Its first failure goes to a callback, and after that it writes nothing.
pub struct Writer {
    path: PathBuf,
    state: Mutex<State>,
    stopped: AtomicBool,
    on_failure: Box<dyn Fn(Error) + Send + Sync>,
}

struct State {
    process: Process,
    /// Marks this process's chunks. Unlike a pid, it is not used twice.
    tag: u32,
    /// Set until the process's own record has been written.
    unannounced: Option<Option<Fork>>,
    /// The end of the last chunk that this process wrote.
    end: u64,
    calls: Vec<Call>,
    /// The offsets of pieces by their content: the recent ones, and the generation before.
    pieces: [FxHashMap<blake3::Hash, u64>; 2],
}

fn new_tag() -> u32 {
    RandomState::new().hash_one((std::process::id(), now())) as u32
}

impl State {
    fn remember(&mut self, hash: blake3::Hash, at: u64) {
        if self.pieces[0].len() == REMEMBERED_PIECES {
            self.pieces.swap(0, 1);
            self.pieces[0].clear();
        }
        self.pieces[0].insert(hash, at);
    }

    fn recall(&mut self, hash: blake3::Hash) -> Option<u64> {
        let at = self.pieces.iter().find_map(|known| known.get(&hash).copied());
        at.inspect(|&at| self.remember(hash, at))
    }
}

impl Writer {
    /// Joins the trace that [`crate::create`] has started at an absolute path.
    pub fn join(path: PathBuf, process: Process, on_failure: impl Fn(Error) + Send + Sync + 'static) -> Self {
        let (calls, pieces) = Default::default();
        let state = State { process, tag: new_tag(), unannounced: Some(None), end: START, calls, pieces };
        let writer = Self { path, state: Mutex::new(state), stopped: false.into(), on_failure: Box::new(on_failure) };
        writer.flush();
        writer
    }

    /// Goes on with the last process of an unsealed trace, whose own writer has died. `trace` is the file at `path`.
    pub fn resume(path: PathBuf, trace: &Trace, on_failure: impl Fn(Error) + Send + Sync + 'static) -> Option<Self> {
        let process = Process { pid: std::process::id(), ..trace.processes().last()?.clone() };
        let tag = trace.tag(trace.processes().len() - 1)?;
        let state =
            State { process, tag, unannounced: None, end: START, calls: Vec::new(), pieces: Default::default() };
        Some(Self { path, state: Mutex::new(state), stopped: false.into(), on_failure: Box::new(on_failure) })
    }

    pub fn has_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    /// Notes a call that began at `start` and has just returned. One that succeeded waits for the next write.
    pub fn call(&self, name: &str, result: i32, start: u64) {
        static THREADS: AtomicU32 = AtomicU32::new(0);
        thread_local!(static THREAD: u32 = THREADS.fetch_add(1, Relaxed));
        let mut state = self.state();
        state.calls.push(Call { name: name.into(), result, thread: THREAD.with(|&own| own), time: start..now() });
        if result != 0 || state.calls.len() >= BUFFERED_CALLS {
            self.append(&mut state, &[]);
        }
    }

    pub fn step(&self, step: &Step) {
        self.record(kind::STEP, step);
    }

    /// For a finding that no step holds.
    pub fn finding(&self, finding: &Finding) {
        self.record(kind::FINDING, finding);
    }

    /// Writes the calls that are waiting.
    pub fn flush(&self) {
        let mut state = self.state();
        if !state.calls.is_empty() || matches!(state.unannounced, Some(None)) {
            self.append(&mut state, &[]);
        }
    }

    /// Puts bytes in the trace, unless they are there already.
    pub fn store(&self, bytes: &[u8]) -> Data {
        Data(bytes.chunks(PIECE_BYTES).map(|piece| self.piece(piece)).collect())
    }

    /// Puts the host's side of a transfer in the trace. `span` runs from the rectangle's first byte to its last.
    pub fn store_rect(&self, span: &[u8], rect: Rect) -> Data {
        if rect.is_contiguous() { self.store(span) } else { self.store(&conceal(span, rect.span().start, rect.rows())) }
    }

    pub fn store_sites(&self, sites: &Sites) -> Data {
        self.store(&sites.to_vec().encode())
    }

    fn piece(&self, bytes: &[u8]) -> Piece {
        static ZEROS: [u8; PIECE_BYTES] = [0; PIECE_BYTES];
        let length = bytes.len() as u32;
        if self.has_stopped() || bytes == &ZEROS[..bytes.len()] {
            return Piece::Zeros(length);
        }
        if bytes.len() <= INLINE_BYTES {
            return Piece::Inline(bytes.into());
        }
        let hash = blake3::hash(bytes);
        if let Some(at) = self.state.lock().recall(hash) {
            return Piece::Stored { at, length };
        }
        // Data belongs to no process, and is compressed outside the lock.
        let chunk = self.chunk(kind::DATA, 0, bytes);
        let mut state = self.state();
        let at = self.append(&mut state, &chunk);
        state.remember(hash, at);
        Piece::Stored { at, length }
    }

    /// In the child of a fork, the first use makes it a process of its own.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        let pid = std::process::id();
        if std::mem::replace(&mut state.process.pid, pid) != pid {
            let fork = Fork { parent: std::mem::replace(&mut state.tag, new_tag()), at: state.end };
            state.unannounced.get_or_insert(Some(fork));
            state.calls.clear();
        }
        state
    }

    fn record(&self, kind: u8, record: &impl Payload) {
        let mut state = self.state();
        let chunk = self.chunk(kind, state.tag, &record.encode());
        self.append(&mut state, &chunk);
    }

    fn chunk(&self, kind: u8, tag: u32, payload: &[u8]) -> Vec<u8> {
        let mut chunk = Vec::new();
        chunk::put(&mut chunk, kind, tag, payload).unwrap_or_else(|error| self.stop(error.into()));
        chunk
    }

    /// Writes what has been waiting, and then the chunk. Returns the chunk's offset.
    fn append(&self, state: &mut State, chunk: &[u8]) -> u64 {
        let mut bytes = Vec::new();
        if let Some(fork) = state.unannounced.take() {
            bytes.extend(self.chunk(kind::PROCESS, state.tag, &(fork, state.process.clone()).encode()));
        }
        if !state.calls.is_empty() {
            bytes.extend(self.chunk(kind::CALLS, state.tag, &std::mem::take(&mut state.calls).encode()));
        }
        bytes.extend_from_slice(chunk);
        let mut write = || -> Result<u64> {
            let mut file = Appender::lock(&self.path, state.end)?;
            file.write(&bytes)?;
            state.end = file.end;
            Ok(file.end - chunk.len() as u64)
        };
        if self.has_stopped() { 0 } else { write().map_err(|error| self.stop(error)).unwrap_or(0) }
    }

    fn stop(&self, error: Error) {
        if !self.stopped.swap(true, Relaxed) {
            (self.on_failure)(error);
        }
    }
}
