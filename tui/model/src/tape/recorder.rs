//! Makes a tape while the engine runs a group.

use super::lifetimes::Lifetimes;
use super::{Change, Fault, Stop, Tape, TapedAccess, WAVE_PLANES};
use crate::program::Line;
use parking_lot::Mutex;
use std::ops::Range;
use wavegrind_engine::observer::{Access, Layout, Object, Observer, Sink};
use wavegrind_engine::stepping::{Inspector, Symbols};
use wavegrind_ir::lanes_of;

/// A tape ends early when it has grown to this size.
const MAX_BYTES: usize = 128 << 20;
/// Changes to private and local memory are kept in pieces of this size: a word of each lane.
const PIECE: usize = 256;

/// Which part of a run to keep.
pub struct TapeRequest<'a> {
    pub group: u64,
    /// The stops, by number.
    pub window: Range<u64>,
    /// The tape must hold this stop or, if the group has fewer, its last.
    pub target: u64,
    pub symbols: &'a Symbols,
    /// By site number.
    pub lines: &'a [Option<Line>],
}

pub struct TapeRecorder<'a>(Mutex<State<'a>>);

struct State<'a> {
    request: TapeRequest<'a>,
    objects: Vec<Object>,
    tape: Tape,
    bytes: usize,
    tick: u64,
    /// Each wavefront's latest stop.
    latest: Vec<Option<Stop>>,
    last_wave: usize,
    lifetimes: Lifetimes<'a>,
    local_is_written: bool,
}

impl<'a> TapeRecorder<'a> {
    pub fn new(request: TapeRequest<'a>) -> Self {
        Self(Mutex::new(State {
            lifetimes: Lifetimes::new(request.symbols),
            last_wave: 0,
            request,
            objects: Vec::new(),
            tape: Tape::default(),
            bytes: 0,
            tick: 0,
            latest: Vec::new(),
            local_is_written: false,
        }))
    }

    /// The tape, with all its changes in effect.
    pub fn finish(self) -> Tape {
        let tape = self.0.into_inner().tape;
        Tape { applied: tape.changes.len(), ..tape }
    }
}

impl Observer for TapeRecorder<'_> {
    fn begin(&self, layout: Layout) {
        self.0.lock().objects = layout.objects;
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        Box::new(Tap { recorder: self, is_chosen: false })
    }
}

/// Other groups run too if the chosen one may wait for them. Only their writes matter.
struct Tap<'r, 'a> {
    recorder: &'r TapeRecorder<'a>,
    is_chosen: bool,
}

impl Sink for Tap<'_, '_> {
    fn begin_group(&mut self, group: u64) {
        self.is_chosen = group == self.recorder.0.lock().request.group;
    }

    fn access(&mut self, access: &Access) {
        self.recorder.0.lock().access(access, self.is_chosen);
    }

    fn inspect(&mut self, group: &Inspector) {
        if self.is_chosen {
            self.recorder.0.lock().inspect(group);
        }
    }
}

impl State<'_> {
    fn access(&mut self, access: &Access, is_chosen: bool) {
        if self.tape.stops.is_empty() {
            return;
        }
        let writes = access.mode.writes();
        let bytes = access.bytes;
        let offsets: Box<[_]> = lanes_of(access.mask).map(|lane| (lane, access.lanes.offset(lane))).collect();
        self.bytes += size_of_val(&*offsets);
        match &self.objects[access.object].storage {
            Some((storage, start)) if writes => {
                // An overrun may reach the rest of the storage.
                let clip = |offset: i64| (*start as i64 + offset).clamp(0, storage.size() as i64) as usize;
                for run in offsets.chunk_by(|a, b| a.1 + i64::from(bytes) == b.1) {
                    let range = clip(run[0].1)..clip(run[run.len() - 1].1 + i64::from(bytes));
                    self.bytes += size_of::<Change>() + 2 * range.len();
                    self.tape.changes.extend((!range.is_empty()).then(|| Change::keep(storage, range)));
                }
            }
            _ => self.local_is_written |= writes,
        }
        if is_chosen {
            let span = access.origin.span;
            let object = access.object;
            let wave = access.wave;
            self.tape.accesses.push(TapedAccess { span, object, writes, bytes, wave, lanes: offsets });
        }
    }

    fn inspect(&mut self, group: &Inspector) {
        let tick = self.tick;
        self.note_turn(group);
        let stop = self.describe(group);
        let has_new_lives = self.note_lifetimes(group);
        self.tick += 1;
        if group.faults().len() > self.tape.faults.len() {
            let is_new =
                |&(span, kind): &_| !self.tape.faults.iter().any(|known| (known.span, known.kind) == (span, kind));
            let new = Vec::from_iter(group.faults().filter(is_new));
            self.tape.faults.extend(new.into_iter().map(|(span, kind)| Fault { span, kind, tick }));
        }
        let TapeRequest { window, target, .. } = &self.request;
        let is_full = self.tape.stops.len() as u64 >= window.end - window.start || self.bytes > MAX_BYTES;
        if tick < window.start || self.tape.has_more {
            return;
        } else if is_full && tick > *target {
            self.tape.has_more = true;
            return group.halt();
        } else if is_full || self.tape.stops.is_empty() {
            self.start(group, tick);
        } else {
            self.note_changes(group, has_new_lives);
        }
        self.tape.stops.push(Stop { changes: self.tape.changes.len(), accesses: self.tape.accesses.len(), ..stop });
        if self.latest.iter().all(|latest| latest.is_some_and(|stop| stop.has_ended)) {
            group.halt();
        }
    }

    fn note_turn(&mut self, group: &Inspector) {
        let wave = std::mem::replace(&mut self.last_wave, group.wave);
        let Some(&Some(Stop { site: Some(site), has_ended: false, .. })) = self.latest.get(wave) else { return };
        if wave != group.wave && self.request.symbols.statements[site as usize].is_some_and(|last| !last.is_barrier) {
            self.tape.first_turn.get_or_insert(self.tick);
        }
    }

    /// Returns whether any lanes have entered a variable's scope.
    fn note_lifetimes(&mut self, group: &Inspector) -> bool {
        if self.tick == 0 {
            self.lifetimes.begin(group.wave_count(), self.objects.len());
        }
        match group.site {
            Some(site) => self.lifetimes.begin_statement(group.wave, site, group.mask),
            None => {
                self.lifetimes.end(group.wave, &self.objects);
                true
            }
        }
    }

    fn describe(&mut self, group: &Inspector) -> Stop {
        self.latest.resize(group.wave_count(), None);
        let before = self.latest[group.wave];
        let TapeRequest { symbols, lines, .. } = &self.request;
        let place = |site: Option<u32>| {
            let statement = symbols.statements[site? as usize]?;
            let line = lines[site? as usize]?;
            Some(((statement.point.origin.inlined, line.file, line.row), line.column))
        };
        let starts_line = match (before, before.and_then(|before| place(before.site)), place(group.site)) {
            // A `for` loop's step goes back to its condition, and that is still one visit.
            (Some(before), Some((old, from)), Some((new, to))) if old == new => {
                before.site == group.site || (to < from && !before.starts_line)
            }
            _ => true,
        };
        *self.latest[group.wave].insert(Stop {
            site: group.site.or(before.and_then(|before| before.site)),
            wave: group.wave,
            mask: group.mask,
            is_first: before.is_none(),
            has_ended: group.site.is_none(),
            starts_line,
            ..Stop::default()
        })
    }

    fn start(&mut self, group: &Inspector, first: u64) {
        let of_wave = |(wave, [data, undefined]): (usize, [&[u8]; 2])| {
            [data, undefined, self.lifetimes.plane(wave)].map(Vec::from)
        };
        let planes =
            group.local().map(Vec::from).into_iter().chain(group.private().enumerate().flat_map(of_wave)).collect();
        let Tape { faults, first_turn, .. } = std::mem::take(&mut self.tape);
        let objects = group.objects();
        self.tape = Tape { first, faults, first_turn, planes, objects, items: group.items(), ..Tape::default() };
        self.bytes = 0;
    }

    fn note_changes(&mut self, group: &Inspector, has_new_lives: bool) {
        let is_same_wave = self.tape.stops.last().is_some_and(|last| last.wave == group.wave);
        if std::mem::take(&mut self.local_is_written) {
            self.bytes += compare(&mut self.tape, 0, &group.local());
        }
        for (wave, planes) in group.private().enumerate().filter(|&(wave, _)| wave == group.wave || !is_same_wave) {
            self.bytes += compare(&mut self.tape, 2 + WAVE_PLANES * wave, &planes);
        }
        if has_new_lives {
            self.bytes += compare(&mut self.tape, 4 + WAVE_PLANES * group.wave, &[self.lifetimes.plane(group.wave)]);
        }
    }
}

/// Brings some of a tape's planes up to date, and returns the size of the changes.
fn compare(tape: &mut Tape, first_plane: usize, planes: &[&[u8]]) -> usize {
    let before = tape.changes.len();
    for (plane, now) in (first_plane..).zip(planes) {
        let pieces = tape.planes[plane].chunks_mut(PIECE).zip(now.chunks(PIECE)).enumerate();
        for (index, (old, new)) in pieces.filter(|(_, (old, new))| old != new) {
            tape.changes.push(Change::Plane { plane, offset: index * PIECE, bytes: (*old).into() });
            old.copy_from_slice(new);
        }
    }
    (tape.changes.len() - before) * (size_of::<Change>() + PIECE)
}
