//! What barriers, fences and atomics have ordered.
//!
//! Within a group, time is an *epoch* that each barrier and fence advances. Between wavefronts it is a
//! launch-wide count of releases: an atomic write leaves the writer's time on its word, and an atomic
//! read learns the word's time.

use super::idioms::{Acquire, Conduct};
use super::stamp::{Format, Mark, Role, Visit};
use crate::run::Run;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use wavegrind_ir::{Origin, fence};

/// Indices of what is kept for each address space.
pub const LOCAL: usize = 0;
pub const GLOBAL: usize = 1;

/// For each space: the accesses of earlier epochs have some property.
type Bounds = [u64; 2];

/// The spaces that fence flags name.
fn spaces(flags: u32) -> impl Iterator<Item = usize> {
    [LOCAL, GLOBAL].into_iter().filter(move |&space| flags & [fence::LOCAL, fence::GLOBAL | fence::IMAGE][space] != 0)
}

fn later(a: Bounds, b: Bounds) -> Bounds {
    [a[LOCAL].max(b[LOCAL]), a[GLOBAL].max(b[GLOBAL])]
}

#[derive(Clone, Copy, Default)]
struct Release {
    covered: Bounds,
    /// Of the wavefront's first release.
    time: u64,
}

/// Words share this many clocks. Two words with one clock can only hide a race.
const SLOTS: usize = 1 << 12;

/// The releases of all groups.
#[derive(Default)]
pub struct Exchange {
    clocks: OnceLock<Box<[AtomicU64]>>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    time: u64,
    /// By group, and then by wavefront.
    releases: FxHashMap<u64, SmallVec<[Release; 1]>>,
}

impl Exchange {
    /// Which clock a word has.
    pub fn slot(owner: u64, address: u64) -> usize {
        const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
        ((address >> 2 ^ owner.rotate_left(32)).wrapping_mul(SCATTER) >> (u64::BITS - SLOTS.ilog2())) as usize
    }
}

#[derive(Clone, Copy, Default)]
struct Wave {
    /// Its accesses that a fence has followed.
    fenced: Bounds,
    /// Those of them that a barrier has then made known to the group.
    shared: Bounds,
    /// Those that a sub-group barrier has ordered among its lanes.
    among_lanes: Bounds,
    /// Other wavefronts' accesses that a barrier and then a fence of its own have followed.
    vouched: Bounds,
    /// What the log says of it.
    released: Bounds,
    /// The epoch in which it last released, and the time of that.
    last_release: (u64, u64),
    /// The latest time that it has read, and the latest that it has acquired.
    seen: u64,
    acquired: u64,
    /// Whether it has used what an atomic read.
    polled: bool,
}

/// One group's knowledge.
#[derive(Default)]
pub struct Clock {
    format: Format,
    pub group: u64,
    /// Stops one past the last that a stamp can hold. Then the whole group counts as ordered.
    epoch: u64,
    /// What the barriers that fence each space have ordered.
    ordered: Bounds,
    /// The epoch that the latest barrier of any kind began, and that barrier.
    meeting: (u64, Origin),
    waves: Vec<Wave>,
    /// Whether anything but barriers has changed `waves`.
    intricate: bool,
    /// Clocks are read after their words. So the latest read waits here, with its wavefront and kind.
    unread: Vec<usize>,
    reader: (usize, Acquire),
}

impl Clock {
    pub fn begin(&mut self, run: &Run, group: u64, waves: usize) {
        (self.format, self.group, self.epoch) = (run.races.format, group, 1);
        (self.ordered, self.meeting.0, self.intricate) = ([0; 2], 0, false);
        self.waves.clear();
        self.waves.resize(waves, Wave::default());
        self.unread.clear();
    }

    #[inline]
    pub fn visit(&self, space: usize, wave: usize, site: u32, role: Role) -> Visit {
        let (format, start) = (self.format, |epoch| self.format.start(self.group, epoch));
        let first = format.pack(self.group, self.epoch.min(format.last_epoch()), wave, site);
        let ordered = if space == LOCAL { 0 } else { start(0) }..start(self.ordered[space]);
        format.visit(role, first, ordered, start(self.waves[wave].among_lanes[space]))
    }

    fn tick(&mut self) -> u64 {
        self.epoch = (self.epoch + 1).min(self.format.last_epoch() + 1);
        if self.epoch > self.format.last_epoch() {
            self.ordered = [self.epoch; 2];
        }
        self.epoch
    }

    /// A barrier.
    pub fn meet(&mut self, exchange: &Exchange, flags: u32, origin: Origin) {
        self.read_clocks(exchange);
        let epoch = self.tick();
        self.meeting = (epoch, origin);
        spaces(flags).for_each(|space| self.ordered[space] = epoch);
        if self.intricate {
            let seen = self.waves.iter().map(|wave| wave.seen).max().unwrap_or(0);
            let polled = self.waves.iter().any(|wave| wave.polled);
            for wave in &mut self.waves {
                (wave.shared, wave.seen, wave.acquired, wave.polled) = (wave.fenced, seen, seen, polled);
            }
        }
    }

    pub fn meet_in_wave(&mut self, exchange: &Exchange, wave: usize, flags: u32) {
        self.fence(exchange, wave, flags);
        spaces(flags).for_each(|space| self.waves[wave].among_lanes[space] = self.epoch);
    }

    /// Every fence both releases and acquires.
    pub fn fence(&mut self, exchange: &Exchange, wave: usize, flags: u32) {
        self.read_clocks(exchange);
        let (epoch, wave) = (self.tick(), &mut self.waves[wave]);
        spaces(flags).for_each(|space| (wave.fenced[space], wave.vouched[space]) = (epoch, self.meeting.0));
        (wave.acquired, self.intricate) = (wave.seen, true);
    }

    /// An atomic, or what stands in for one, is about to touch the words with these clocks.
    pub fn synchronise(
        &mut self,
        exchange: &Exchange,
        wave: usize,
        conduct: Conduct,
        slots: impl Iterator<Item = usize>,
    ) {
        self.read_clocks(exchange);
        self.intricate = true;
        if conduct.fences {
            self.fence(exchange, wave, fence::LOCAL | fence::GLOBAL);
        }
        self.unread.extend(slots);
        if conduct.publishes
            && let time @ 1.. = self.release(exchange, wave).max(self.waves[wave].seen)
        {
            let clocks = exchange.clocks.get_or_init(|| (0..SLOTS).map(|_| AtomicU64::new(0)).collect());
            for clock in self.unread.iter().map(|&slot| &clocks[slot]).filter(|clock| clock.load(SeqCst) < time) {
                clock.fetch_max(time, SeqCst);
            }
        }
        if conduct.acquires == Acquire::Never {
            self.unread.clear();
        } else {
            (self.reader, self.waves[wave].polled) = ((wave, conduct.acquires), true);
        }
    }

    /// Logs the fenced accesses that a wavefront knows of; returns a time that covers them, or 0.
    fn release(&mut self, exchange: &Exchange, releaser: usize) -> u64 {
        let own = self.waves[releaser];
        if own.last_release.0 == self.epoch && self.epoch <= self.format.last_epoch() {
            return own.last_release.1;
        }
        // Only this group can reach its local memory, so what barriers have ordered there needs no release.
        let common = later(own.vouched, [0, self.ordered[GLOBAL]]);
        let mut news = false;
        for (number, wave) in self.waves.iter_mut().enumerate() {
            let known = later(later(common, wave.released), if number == releaser { wave.fenced } else { wave.shared });
            news |= std::mem::replace(&mut wave.released, known) != known;
        }
        let mut time = self.waves.iter().map(|wave| wave.last_release.1).max().unwrap_or(0);
        if news {
            let mut log = exchange.log.lock();
            log.time += 1;
            time = log.time;
            let releases = log.releases.entry(self.group).or_default();
            releases.resize(self.waves.len(), Release::default());
            for (release, wave) in releases.iter_mut().zip(&self.waves) {
                let time = if release.covered == [0; 2] { time } else { release.time };
                *release = Release { covered: wave.released, time };
            }
        }
        self.waves[releaser].last_release = (self.epoch, time);
        time
    }

    fn read_clocks(&mut self, exchange: &Exchange) {
        if self.unread.is_empty() {
            return;
        }
        let time_of = |slot: usize| exchange.clocks.get().map_or(0, |clocks| clocks[slot].load(SeqCst));
        let (time, wave) = (self.unread.drain(..).map(time_of).max().unwrap_or(0), &mut self.waves[self.reader.0]);
        wave.seen = wave.seen.max(time);
        if self.reader.1 == Acquire::Now {
            wave.acquired = wave.acquired.max(time);
        }
    }

    /// Whether fences and atomics order an earlier access, which no barrier does, before a wavefront's next.
    pub fn orders(&mut self, run: &Run, space: usize, (earlier, role): (Mark, Role), wave: usize) -> bool {
        self.read_clocks(&run.races.exchange);
        let (own, theirs, in_group) = (&self.waves[wave], earlier.item / run.width(), earlier.group == self.group);
        let released = || {
            let log = run.races.exchange.log.lock();
            let release = log.releases.get(&earlier.group).and_then(|releases| releases.get(theirs));
            release.is_some_and(|release| earlier.epoch < release.covered[space] && release.time <= own.acquired)
        };
        (in_group && earlier.epoch < self.waves[theirs].shared[space])
            || (own.polled && matches!(role, Role::Update | Role::Peek))
            || (own.acquired != 0 && (in_group || run.kernel.races.releases_to_device) && released())
    }

    /// The latest barrier, if the group has passed it since an access.
    pub fn barrier_since(&self, earlier: Mark) -> Option<Origin> {
        (earlier.group == self.group && earlier.epoch < self.meeting.0).then_some(self.meeting.1)
    }
}
