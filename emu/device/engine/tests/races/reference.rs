//! The plainest race checker that is right: a vector clock for each work-item, and a full history for each byte.
//!
//! It follows "Memory Model" in the OpenCL 3.0 specification, as `docs/reference/races.md` reads that. It shares no code with the
//! fast checker, and it may be as slow as it likes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use wavegrind_findings::Kind;
use wavegrind_ir::{AtomicOp, MemoryOrder, MemoryScope};

/// Each has a happens-before relation of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Memory {
    Local,
    Global,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WorkItem {
    pub group: usize,
    pub number: usize,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Load,
    Store,
    Atomic { op: AtomicOp, scope: MemoryScope },
}

impl Operation {
    /// A compare-and-swap counts even if it fails, as it may not in another schedule.
    fn modifies(self) -> bool {
        !matches!(self, Self::Load | Self::Atomic { op: AtomicOp::Load, .. })
    }
}

/// A byte. Each group's local memory has addresses of its own.
pub type Location = (Memory, u64);

/// What some lanes of a wavefront do in one instruction.
pub struct Access {
    pub line: u32,
    pub operation: Operation,
    pub lanes: Vec<Lane>,
}

pub struct Lane {
    pub item: WorkItem,
    pub bytes: Vec<Byte>,
    /// For an atomic: the order that applies, and whether it stores anything.
    pub order: MemoryOrder,
    pub succeeds: bool,
}

#[derive(Clone, Copy)]
pub struct Byte {
    pub location: Location,
    /// What it held before the instruction.
    pub old: u8,
    /// What a store gives it.
    pub new: u8,
}

#[derive(Clone)]
pub struct Fence {
    pub memories: Vec<Memory>,
    pub order: MemoryOrder,
    pub scope: MemoryScope,
    /// Whether it works with atomics in either kind of memory.
    pub bridges: bool,
}

/// A finding's kind, the line of its store and the line of its other access.
pub type Race = (Kind, u32, u32);

/// For each thread, the time of its last action that happens before.
#[derive(Clone)]
struct Clock(Vec<u32>);

impl Clock {
    fn join(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }
}

/// A release operation or a release fence, for one kind of memory.
struct Release {
    by: WorkItem,
    memory: Memory,
    scope: MemoryScope,
    bridges: bool,
    clock: Clock,
}

/// A work-item or, under `--lockstep`, the lanes that the program takes to run as one.
#[derive(Clone)]
struct Thread {
    /// By [`Memory`].
    clocks: [Clock; 2],
    release_fences: Vec<Rc<Release>>,
    /// The heads of the release sequences that it has read from, each with the memory of its atomic object.
    read_from: BTreeMap<(*const Release, Memory), Rc<Release>>,
}

#[derive(Clone, Copy)]
struct Action {
    by: WorkItem,
    /// The lanes of one instruction have the same.
    time: u32,
    line: u32,
    operation: Operation,
    value: u8,
}

#[derive(Default)]
struct History {
    reads: Vec<Action>,
    modifications: Vec<Action>,
    /// The last plain store of the value before the present one.
    overwritten: Option<Action>,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub groups: usize,
    pub group_size: usize,
    pub width: usize,
    pub lockstep: usize,
}

pub struct Reference {
    shape: Shape,
    time: u32,
    threads_per_group: usize,
    threads: Vec<Thread>,
    /// For each atomic object, the heads of the release sequences that its value belongs to.
    heads: HashMap<Location, Vec<Rc<Release>>>,
    histories: HashMap<Location, History>,
    races: BTreeSet<Race>,
    /// Whether an acquire has ordered two conflicting actions of different groups or wavefronts.
    pub has_handed_over: bool,
    /// By group: the time of its last barrier.
    last_barriers: Vec<u32>,
}

impl Reference {
    pub fn new(shape: Shape) -> Self {
        let threads_per_group = shape.group_size.div_ceil(shape.lockstep);
        let threads = shape.groups * threads_per_group;
        let clock = Clock(vec![0; threads]);
        let thread = Thread { clocks: [clock.clone(), clock], release_fences: Vec::new(), read_from: BTreeMap::new() };
        Self {
            shape,
            time: 0,
            threads_per_group,
            threads: vec![thread; threads],
            heads: HashMap::new(),
            histories: HashMap::new(),
            races: BTreeSet::new(),
            has_handed_over: false,
            last_barriers: vec![0; shape.groups],
        }
    }

    /// A store that is in a data race is not also reported for its dependence on lockstep.
    pub fn races(&self) -> BTreeSet<Race> {
        let has_data_race = |store| self.races.iter().any(|race| (race.0, race.1) == (Kind::DataRace, store));
        self.races.iter().copied().filter(|&(kind, store, _)| kind == Kind::DataRace || !has_data_race(store)).collect()
    }

    fn thread(&self, item: WorkItem) -> usize {
        item.group * self.threads_per_group + (item.number >> self.shape.lockstep.ilog2())
    }

    /// The narrowest scope that has both.
    fn common_scope(&self, a: WorkItem, b: WorkItem) -> MemoryScope {
        if a.group != b.group {
            MemoryScope::Device
        } else if (a.number ^ b.number) >= self.shape.width {
            MemoryScope::WorkGroup
        } else {
            MemoryScope::SubGroup
        }
    }

    fn have_inclusive_scope(&self, a: (WorkItem, MemoryScope), b: (WorkItem, MemoryScope)) -> bool {
        a.1.min(b.1) >= self.common_scope(a.0, b.0)
    }

    /// All that happens before a work-item's present action, and that action.
    fn clock_so_far(&self, item: WorkItem, memory: Memory) -> Clock {
        let thread = self.thread(item);
        let mut clock = self.threads[thread].clocks[memory as usize].clone();
        clock.0[thread] = self.time;
        clock
    }

    fn release(&self, by: WorkItem, memory: Memory, scope: MemoryScope, bridges: bool) -> Rc<Release> {
        Rc::new(Release { by, memory, scope, bridges, clock: self.clock_so_far(by, memory) })
    }

    fn learn(&mut self, item: WorkItem, memory: Memory, clock: &Clock) {
        let thread = self.thread(item);
        self.threads[thread].clocks[memory as usize].join(clock);
    }

    /// A release *synchronises with* an acquire that reads from its release sequence, if they have inclusive scope.
    fn acquire(&mut self, release: &Release, by: WorkItem, scope: MemoryScope) {
        if self.have_inclusive_scope((release.by, release.scope), (by, scope)) {
            self.learn(by, release.memory, &release.clock);
        }
    }

    fn atomic_read(&mut self, lane: &Lane, scope: MemoryScope) {
        let object = lane.bytes[0].location;
        let thread = self.thread(lane.item);
        for head in self.heads.get(&object).cloned().unwrap_or_default() {
            if lane.order.acquires() && (head.memory == object.0 || lane.order == MemoryOrder::SequentiallyConsistent) {
                self.acquire(&head, lane.item, scope);
            }
            self.threads[thread].read_from.insert((Rc::as_ptr(&head), object.0), head);
        }
    }

    /// A *release sequence* goes on through read-modify-writes, and through the stores of its head's own work-item.
    /// After a release fence, each atomic write heads one on the fence's behalf.
    fn atomic_write(&mut self, lane: &Lane, op: AtomicOp, scope: MemoryScope) {
        let object = lane.bytes[0].location;
        let thread = self.thread(lane.item);
        let mut heads = self.heads.remove(&object).unwrap_or_default();
        heads.retain(|head| op != AtomicOp::Store || self.thread(head.by) == thread);
        let mut releases = self.threads[thread].release_fences.clone();
        if lane.order.releases() {
            let bridges = lane.order == MemoryOrder::SequentiallyConsistent;
            releases
                .extend([Memory::Local, Memory::Global].map(|memory| self.release(lane.item, memory, scope, bridges)));
        }
        heads.extend(releases.into_iter().filter(|release| release.memory == object.0 || release.bridges));
        heads.sort_by_key(Rc::as_ptr);
        heads.dedup_by(|one, other| Rc::ptr_eq(one, other));
        self.heads.insert(object, heads);
    }

    fn acquire_fence(&mut self, item: WorkItem, fence: &Fence) {
        for ((_, object_memory), head) in self.threads[self.thread(item)].read_from.clone() {
            if fence.memories.contains(&head.memory) && (head.memory == object_memory || fence.bridges) {
                self.acquire(&head, item, fence.scope);
            }
        }
    }

    fn release_fence(&mut self, item: WorkItem, fence: &Fence) {
        let thread = self.thread(item);
        for &memory in &fence.memories {
            let release = self.release(item, memory, fence.scope, fence.bridges);
            self.threads[thread].release_fences.push(release);
        }
    }

    pub fn fence(&mut self, items: &[WorkItem], fence: &Fence) {
        self.time += 1;
        for &item in items {
            if fence.order.acquires() {
                self.acquire_fence(item, fence);
            }
            if fence.order.releases() {
                self.release_fence(item, fence);
            }
        }
    }

    /// Each work-item acquires, learns what the others in the barrier's scope know, and releases.
    pub fn barrier(&mut self, items: &[WorkItem], fence: &Fence, is_for_group: bool) {
        self.time += 1;
        if is_for_group {
            self.last_barriers[items[0].group] = self.time;
            self.share_release_fences(items);
        }
        items.iter().for_each(|&item| self.acquire_fence(item, fence));
        for &memory in &fence.memories {
            // "The scope argument is ignored" for local memory.
            let together = match fence.scope {
                MemoryScope::WorkItem if memory == Memory::Global => continue,
                MemoryScope::SubGroup if memory == Memory::Global => self.shape.width,
                _ => items.len(),
            };
            for items in items.chunks(together) {
                let mut clock = self.clock_so_far(items[0], memory);
                items.iter().for_each(|&item| clock.join(&self.clock_so_far(item, memory)));
                items.iter().for_each(|&item| self.learn(item, memory, &clock));
            }
        }
        items.iter().for_each(|&item| self.release_fence(item, fence));
    }

    /// A barrier stands for the release fences before it: the whole group learns of them, and releases them further.
    fn share_release_fences(&mut self, group: &[WorkItem]) {
        let fences =
            Vec::from_iter(group.iter().flat_map(|&item| self.threads[self.thread(item)].release_fences.clone()));
        let mut joined = HashMap::<_, Clock>::new();
        for release in fences.iter().filter(|release| release.scope >= MemoryScope::WorkGroup) {
            let kind = (release.memory, release.scope, release.bridges);
            joined.entry(kind).or_insert_with(|| release.clock.clone()).join(&release.clock);
        }
        for ((memory, scope, bridges), clock) in joined {
            let release = Rc::new(Release { by: group[0], memory, scope, bridges, clock });
            for &item in group {
                self.learn(item, memory, &release.clock);
                let thread = self.thread(item);
                let fences = &mut self.threads[thread].release_fences;
                fences.retain(|older| (older.memory, older.scope, older.bridges) != (memory, scope, bridges));
                fences.push(Rc::clone(&release));
            }
        }
    }

    pub fn access(&mut self, access: &Access) {
        self.time += 1;
        let time = self.time;
        let action = |lane: &Lane, byte: Byte| Action {
            by: lane.item,
            time,
            line: access.line,
            operation: access.operation,
            value: byte.new,
        };
        let touches =
            || access.lanes.iter().flat_map(|lane| lane.bytes.iter().map(move |&byte| (action(lane, byte), byte)));
        touches().for_each(|(action, byte)| self.compare_with_history(action, byte));
        touches().for_each(|(action, byte)| self.add_to_history(action, byte));
        // An atomic is judged before it acquires.
        if let Operation::Atomic { op, scope } = access.operation {
            for lane in &access.lanes {
                if op != AtomicOp::Store {
                    self.atomic_read(lane, scope);
                }
                if op != AtomicOp::Load && lane.succeeds {
                    self.atomic_write(lane, op, scope);
                }
            }
        }
    }

    /// By barriers, fences and atomics.
    fn is_synchronised_before(&self, earlier: Action, item: WorkItem, memory: Memory) -> bool {
        earlier.time <= self.threads[self.thread(item)].clocks[memory as usize].0[self.thread(earlier.by)]
    }

    fn happens_before(&self, earlier: Action, item: WorkItem, memory: Memory) -> bool {
        self.thread(earlier.by) == self.thread(item) || self.is_synchronised_before(earlier, item, memory)
    }

    fn conflict(&self, a: Action, b: Action) -> bool {
        let are_inclusive_atomics = match (a.operation, b.operation) {
            (Operation::Atomic { scope, .. }, Operation::Atomic { scope: other, .. }) => {
                self.have_inclusive_scope((a.by, scope), (b.by, other))
            }
            _ => false,
        };
        (a.operation.modifies() || b.operation.modifies()) && !are_inclusive_atomics
    }

    fn compare_with_history(&mut self, action: Action, byte: Byte) {
        let memory = byte.location.0;
        let history = self.histories.remove(&byte.location).unwrap_or_default();
        let is_store = |action: Action| matches!(action.operation, Operation::Store);
        let is_same_value = is_store(action)
            && byte.new == byte.old
            && history.overwritten.is_none_or(|store| self.happens_before(store, action.by, memory));
        let reads = if action.operation.modifies() { &history.reads[..] } else { &[] };
        let mut last_race = None;
        for &earlier in history.modifications.iter().chain(reads) {
            if !self.conflict(earlier, action) || (is_same_value && is_store(earlier)) {
                continue;
            }
            let scope = self.common_scope(earlier.by, action.by);
            if !self.happens_before(earlier, action.by, memory) {
                let kind = if scope == MemoryScope::SubGroup { Kind::WaveDependence } else { Kind::DataRace };
                if last_race.replace((kind, earlier.time)) != Some((kind, earlier.time)) {
                    self.report(kind, earlier, action);
                }
            } else if scope == MemoryScope::Device
                || (scope == MemoryScope::WorkGroup && earlier.time > self.last_barriers[action.by.group])
            {
                self.has_handed_over = true;
            }
        }
        self.histories.insert(byte.location, history);
    }

    fn add_to_history(&mut self, action: Action, byte: Byte) {
        let mut history = self.histories.remove(&byte.location).unwrap_or_default();
        let last_store =
            history.modifications.iter().copied().rfind(|earlier| matches!(earlier.operation, Operation::Store));
        match last_store {
            _ if !matches!(action.operation, Operation::Store) => {}
            Some(other_lane) if other_lane.time == action.time => {
                self.collide(other_lane, action, &history, byte.location.0)
            }
            _ if byte.new != byte.old => history.overwritten = last_store,
            _ => {}
        }
        if action.operation.modifies() { &mut history.modifications } else { &mut history.reads }.push(action);
        self.histories.insert(byte.location, history);
    }

    /// Two lanes store to one byte in one instruction. Not even lockstep orders them, so if their values differ or their
    /// wavefront has just read the byte, that is a data race.
    fn collide(&mut self, first: Action, second: Action, history: &History, memory: Memory) {
        if first.value != second.value {
            self.report(Kind::DataRace, first, second);
        }
        for &read in &history.reads {
            let loses_update = |item| read.by != item && !self.is_synchronised_before(read, item, memory);
            if self.common_scope(read.by, second.by) == MemoryScope::SubGroup
                && (loses_update(first.by) || loses_update(second.by))
            {
                self.report(Kind::DataRace, read, second);
            }
        }
    }

    fn report(&mut self, kind: Kind, a: Action, b: Action) {
        for (store, other) in [(a, b), (b, a)].into_iter().filter(|(store, _)| store.operation.modifies()) {
            self.races.insert((kind, store.line, other.line));
        }
    }
}
