//! What barriers, fences and atomics have ordered.
//!
//! Within a group, time is an *epoch* that each barrier and fence advances. Between wavefronts it is a
//! launch-wide count of releases: an atomic write leaves the writer's time on its word, and an atomic
//! read learns the word's time.

use super::launch::LaunchDetector;
use super::report::Side;
use super::stamp::{Accessor, Format, Stamper};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use wavegrind_analysis::sharing::{Acquire, Role, Semantics};
use wavegrind_ir::{Origin, fence};

/// Indices of what is kept for each address space.
pub const LOCAL: usize = 0;
pub const GLOBAL: usize = 1;

/// An epoch for each space. It stands for all the accesses to that space in earlier epochs.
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
pub struct Releases {
    clocks: OnceLock<Box<[AtomicU64]>>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    time: u64,
    /// By group, and then by wavefront.
    releases: FxHashMap<u64, SmallVec<[Release; 1]>>,
}

impl Releases {
    /// Which clock a word has.
    pub fn slot(owner: u64, address: u64) -> usize {
        const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
        ((address >> 2 ^ owner.rotate_left(32)).wrapping_mul(SCATTER) >> (u64::BITS - SLOTS.ilog2())) as usize
    }
}

#[derive(Clone, Copy, Default)]
struct WavefrontClock {
    /// Its accesses that a fence has followed.
    fenced: Bounds,
    /// Those of them that a barrier has then made known to the group.
    shared: Bounds,
    /// Those that a sub-group barrier has ordered among its lanes.
    among_lanes: Bounds,
    /// Other wavefronts' accesses that a barrier and then a fence of its own have followed.
    fenced_for_others: Bounds,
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
pub struct GroupClock {
    format: Format,
    pub group: u64,
    /// A stamp has only so many bits for it. If they run out, it stops, and the whole group counts as ordered.
    epoch: u64,
    /// What the barriers that fence each space have ordered.
    ordered: Bounds,
    /// The epoch that the latest barrier of any kind began, and that barrier.
    last_barrier: (u64, Origin),
    wavefronts: Vec<WavefrontClock>,
    /// Whether anything but barriers has changed `wavefronts`.
    has_synchronised: bool,
    /// An atomic is announced before it reads its word, but must learn the word's time as it is afterwards. So the
    /// latest one's slots wait here, with its wavefront and kind, until the group next needs the time.
    unread: Vec<usize>,
    reader: (usize, Acquire),
}

impl GroupClock {
    pub fn new(format: Format) -> Self {
        Self { format, ..Self::default() }
    }

    pub fn begin(&mut self, group: u64, wavefronts: usize) {
        (self.group, self.epoch) = (group, 1);
        (self.ordered, self.last_barrier.0, self.has_synchronised) = ([0; 2], 0, false);
        self.wavefronts.clear();
        self.wavefronts.resize(wavefronts, WavefrontClock::default());
        self.unread.clear();
    }

    #[inline]
    pub fn stamper(&self, space: usize, wavefront: usize, site: u32, role: Role) -> Stamper {
        let (format, start) = (self.format, |epoch| self.format.start(self.group, epoch));
        let first = format.pack(self.group, self.epoch.min(format.last_epoch()), wavefront, site);
        let ordered = if space == LOCAL { 0 } else { start(0) }..start(self.ordered[space]);
        format.stamper(role, first, ordered, start(self.wavefronts[wavefront].among_lanes[space]))
    }

    fn tick(&mut self) -> u64 {
        self.epoch = (self.epoch + 1).min(self.format.last_epoch() + 1);
        if self.epoch > self.format.last_epoch() {
            self.ordered = [self.epoch; 2];
        }
        self.epoch
    }

    pub fn barrier(&mut self, releases: &Releases, flags: u32, origin: Origin) {
        self.read_clocks(releases);
        let epoch = self.tick();
        self.last_barrier = (epoch, origin);
        spaces(flags).for_each(|space| self.ordered[space] = epoch);
        if self.has_synchronised {
            let seen = self.wavefronts.iter().map(|wavefront| wavefront.seen).max().unwrap_or(0);
            let polled = self.wavefronts.iter().any(|wavefront| wavefront.polled);
            for wavefront in &mut self.wavefronts {
                (wavefront.shared, wavefront.seen, wavefront.acquired, wavefront.polled) =
                    (wavefront.fenced, seen, seen, polled);
            }
        }
    }

    pub fn sub_group_barrier(&mut self, releases: &Releases, wavefront: usize, flags: u32) {
        self.fence(releases, wavefront, flags);
        spaces(flags).for_each(|space| self.wavefronts[wavefront].among_lanes[space] = self.epoch);
    }

    /// Every fence both releases and acquires.
    pub fn fence(&mut self, releases: &Releases, wavefront: usize, flags: u32) {
        self.read_clocks(releases);
        let (epoch, wavefront) = (self.tick(), &mut self.wavefronts[wavefront]);
        spaces(flags).for_each(|space| {
            (wavefront.fenced[space], wavefront.fenced_for_others[space]) = (epoch, self.last_barrier.0)
        });
        (wavefront.acquired, self.has_synchronised) = (wavefront.seen, true);
    }

    /// An atomic, or what stands in for one, is about to touch the words with these clocks.
    pub fn synchronise(
        &mut self,
        releases: &Releases,
        wavefront: usize,
        semantics: Semantics,
        slots: impl Iterator<Item = usize>,
    ) {
        self.read_clocks(releases);
        self.has_synchronised = true;
        if semantics.is_fence {
            self.fence(releases, wavefront, fence::LOCAL | fence::GLOBAL);
        }
        self.unread.extend(slots);
        if semantics.publishes
            && let time @ 1.. = self.release(releases, wavefront).max(self.wavefronts[wavefront].seen)
        {
            let clocks = releases.clocks.get_or_init(|| (0..SLOTS).map(|_| AtomicU64::new(0)).collect());
            for clock in self.unread.iter().map(|&slot| &clocks[slot]).filter(|clock| clock.load(SeqCst) < time) {
                clock.fetch_max(time, SeqCst);
            }
        }
        if semantics.acquires == Acquire::Never {
            self.unread.clear();
        } else {
            (self.reader, self.wavefronts[wavefront].polled) = ((wavefront, semantics.acquires), true);
        }
    }

    /// Logs the fenced accesses that a wavefront knows of; returns a time that covers them, or 0.
    fn release(&mut self, releases: &Releases, releaser: usize) -> u64 {
        let own = self.wavefronts[releaser];
        if own.last_release.0 == self.epoch && self.epoch <= self.format.last_epoch() {
            return own.last_release.1;
        }
        // Only this group can reach its local memory, so what barriers have ordered there needs no release.
        let common = later(own.fenced_for_others, [0, self.ordered[GLOBAL]]);
        let mut has_news = false;
        for (number, wavefront) in self.wavefronts.iter_mut().enumerate() {
            let known = later(
                later(common, wavefront.released),
                if number == releaser { wavefront.fenced } else { wavefront.shared },
            );
            has_news |= std::mem::replace(&mut wavefront.released, known) != known;
        }
        let mut time = self.wavefronts.iter().map(|wavefront| wavefront.last_release.1).max().unwrap_or(0);
        if has_news {
            let mut log = releases.log.lock();
            log.time += 1;
            time = log.time;
            let logged = log.releases.entry(self.group).or_default();
            logged.resize(self.wavefronts.len(), Release::default());
            for (release, wavefront) in logged.iter_mut().zip(&self.wavefronts) {
                let time = if release.covered == [0; 2] { time } else { release.time };
                *release = Release { covered: wavefront.released, time };
            }
        }
        self.wavefronts[releaser].last_release = (self.epoch, time);
        time
    }

    fn read_clocks(&mut self, releases: &Releases) {
        if self.unread.is_empty() {
            return;
        }
        let time_of = |slot: usize| releases.clocks.get().map_or(0, |clocks| clocks[slot].load(SeqCst));
        let (time, wavefront) =
            (self.unread.drain(..).map(time_of).max().unwrap_or(0), &mut self.wavefronts[self.reader.0]);
        wavefront.seen = wavefront.seen.max(time);
        if self.reader.1 == Acquire::Now {
            wavefront.acquired = wavefront.acquired.max(time);
        }
    }

    /// Whether fences and atomics order an earlier access, which no barrier does, before a wavefront's next.
    pub fn orders(
        &mut self,
        launch: &LaunchDetector,
        space: usize,
        Side { accessor: earlier, role }: Side,
        wavefront: usize,
    ) -> bool {
        self.read_clocks(&launch.releases);
        let (own, theirs, in_group) =
            (&self.wavefronts[wavefront], earlier.item / launch.dispatch.width(), earlier.group == self.group);
        let released = || {
            let log = launch.releases.log.lock();
            let release = log.releases.get(&earlier.group).and_then(|releases| releases.get(theirs));
            release.is_some_and(|release| earlier.epoch < release.covered[space] && release.time <= own.acquired)
        };
        (in_group && earlier.epoch < self.wavefronts[theirs].shared[space])
            || (own.polled && matches!(role, Role::AtomicWrite | Role::AtomicRead))
            || (own.acquired != 0 && (in_group || launch.accesses.releases_to_device) && released())
    }

    /// The latest barrier, if the group has passed it since an access.
    pub fn barrier_since(&self, earlier: Accessor) -> Option<Origin> {
        (earlier.group == self.group && earlier.epoch < self.last_barrier.0).then_some(self.last_barrier.1)
    }
}
