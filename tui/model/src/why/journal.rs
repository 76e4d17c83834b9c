//! All that one work-item did, as its probes show it.

use super::Actor;
use super::extent::{Extent, Homes, overlap};
use super::plan::{Plan, Site};
use crate::listener::Listener;
use crate::runner::{Roots, Runner};
use anyhow::{Context, Result};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::Grid;
use wavegrind_engine::observer::{Access, Control, Layout, Object, Probe};
use wavegrind_findings::text::coordinates;
use wavegrind_image::ImageLayout;
use wavegrind_ir::{Op, Type, Value};

/// A journal keeps this many of its latest entries.
const MAX_ENTRIES: usize = 1 << 20;

/// One lane of a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Word {
    /// For a pointer, its offset in `object`.
    pub bits: u64,
    pub undefined: u64,
    pub object: usize,
}

impl Word {
    pub fn of(probe: &Probe, operand: usize, lane: usize, ty: Type) -> Self {
        let undefined = probe.undefined_bits(operand, lane) & ty.mask();
        let (object, bits) = match ty {
            Type::Ptr => {
                let (object, offset) = probe.target(operand, lane);
                (object, offset as u64)
            }
            _ => (0, probe.bits(operand, lane) & ty.mask()),
        };
        Self { bits, undefined, object }
    }
}

/// A texel, or an element of an async copy.
pub struct Piece {
    pub object: usize,
    pub offset: i64,
    pub writes: bool,
    pub bytes: Vec<u8>,
}

impl Piece {
    pub fn range(&self) -> Range<i64> {
        self.offset..self.offset + self.bytes.len() as i64
    }
}

pub struct Entry {
    pub site: u32,
    /// How often the work-item had come here before.
    pub occurrence: u64,
    /// How many probes the whole group had set off before.
    pub time: u64,
    /// How many statements the work-item had begun before.
    pub statements: u64,
    /// One for each of the site's values.
    pub words: Box<[Word]>,
    pub pieces: Box<[Piece]>,
}

/// The entry with which a journal ends.
#[derive(Clone, PartialEq)]
pub enum Goal {
    Entry(u64),
    Time(u64),
    /// That of the statement that follows so many others.
    Statement(u64),
    /// That of the write to an extent that follows so many others.
    Write(Extent, u64),
    End,
}

pub struct Journal {
    pub(super) actor: Actor,
    pub plan: Arc<Plan>,
    pub grid: Grid,
    pub objects: Vec<Object>,
    /// By object.
    pub images: Vec<Option<ImageLayout>>,
    pub homes: Homes,
    /// Whether it ends at its goal, and not with the work-item.
    pub has_reached_goal: bool,
    /// The number of the first entry that it still has.
    pub first: u64,
    entries: VecDeque<Entry>,
}

impl Journal {
    pub(super) fn record(runner: &mut Runner, plan: &Arc<Plan>, actor: Actor, goal: &Goal) -> Result<Self> {
        let journal = Self {
            actor,
            plan: plan.clone(),
            grid: runner.grid(),
            objects: Vec::new(),
            images: Vec::new(),
            homes: Homes::default(),
            has_reached_goal: false,
            first: 0,
            entries: VecDeque::new(),
        };
        let width = plan.module.target.wavefront_width as usize;
        let mut writer = Writer {
            journal,
            goal,
            roots: runner.roots(),
            wave: actor.index / width,
            lane: actor.index % width,
            occurrences: vec![0; plan.sites.len()],
            time: 0,
            statements: 0,
            writes: 0,
            pieces: Vec::new(),
        };
        runner.listen(actor.group, Control { code: Some(&plan.code), ..Control::default() }, &mut writer)?;
        let known = &runner.stage()?.objects;
        let image = |object: &Object| known.get(runner.launch.arguments.get(object.argument?)?.memory()?).ok()?.image;
        Ok(Self { images: writer.journal.objects.iter().map(image).collect(), ..writer.journal })
    }

    /// One more than the last entry's number.
    pub fn end(&self) -> u64 {
        self.first + self.entries.len() as u64
    }

    /// Whether it has an entry, and enough of those before it.
    pub fn serves(&self, number: u64) -> bool {
        number < self.end() && (self.first == 0 || number >= self.first + MAX_ENTRIES as u64 / 2)
    }

    pub fn get(&self, number: u64) -> Option<&Entry> {
        self.entries.get(number.checked_sub(self.first)? as usize)
    }

    pub fn entry(&self, number: u64) -> &Entry {
        &self.entries[(number - self.first) as usize]
    }

    pub fn site(&self, number: u64) -> &Site {
        &self.plan.sites[self.entry(number).site as usize]
    }

    /// The numbers of the entries before one, the latest first.
    pub fn before(&self, number: u64) -> impl Iterator<Item = u64> + use<> {
        (self.first..number.min(self.end())).rev()
    }

    /// The latest entry before one that passes a test, where there must be such.
    pub fn latest(&self, before: u64, test: impl Fn(u64) -> bool) -> Result<u64> {
        let found = self.before(before).find(|&number| test(number));
        found.with_context(|| format!("the statement has more than {} operations", MAX_ENTRIES / 2))
    }

    /// Where an entry has one of its site's values.
    pub fn position_of(&self, number: u64, value: Value) -> usize {
        self.site(number).values.iter().rposition(|&own| own == value).unwrap_or_default()
    }

    /// The bytes that a load, a store or an atomic touches, in the object of its first word.
    pub fn bytes_of(&self, number: u64) -> Range<i64> {
        let site = self.site(number);
        let count = match self.plan.inst(site).map(|inst| &inst.op) {
            Some(Op::Atomic(_)) => 1,
            Some(Op::Declare) => return 0..i64::MAX,
            _ => site.values.len() - 1,
        };
        let start = self.entry(number).words[0].bits as i64;
        let each = self.plan.size_of(self.plan.function(site).ty(site.values[1]));
        start..start.saturating_add(count as i64 * each as i64)
    }

    /// The positions of the words that a store's entry puts into any of some bytes.
    pub fn stored_in(&self, number: u64, bytes: &Range<i64>) -> impl Iterator<Item = usize> {
        let count = self.site(number).values.len() - 1;
        (1..=count).filter(move |&position| overlap(&self.bytes_at(number, position), bytes))
    }

    /// Where a store's entry puts one of its words.
    pub fn bytes_at(&self, number: u64, position: usize) -> Range<i64> {
        let site = self.site(number);
        let size = self.plan.size_of(self.plan.function(site).ty(site.values[position])) as i64;
        let start = (self.entry(number).words[0].bits as i64).saturating_add((position as i64 - 1) * size);
        start..start.saturating_add(size)
    }

    /// The last entry before one that stores to some bytes of private memory, or declares their variable.
    pub fn last_store(&self, object: usize, bytes: &Range<i64>, before: u64) -> Option<u64> {
        self.before(before).find(|&number| {
            let stores = || {
                let inst = self.plan.inst(self.site(number));
                inst.is_some_and(|inst| matches!(inst.op, Op::Store(_) | Op::Atomic(_) | Op::Declare))
            };
            self.entry(number).words.first().is_some_and(|pointer| pointer.object == object)
                && stores()
                && overlap(&self.bytes_of(number), bytes)
        })
    }

    /// Such as "work-item (3, 4)", for one of the same group.
    pub fn name_item(&self, index: usize) -> String {
        let id = self.grid.work_item(self.grid.group_id(self.actor.group), index as u64);
        format!("work-item {}", coordinates(id, self.grid.dimensions))
    }
}

struct Writer<'a> {
    journal: Journal,
    goal: &'a Goal,
    roots: Roots,
    wave: usize,
    lane: usize,
    /// By site.
    occurrences: Vec<u64>,
    time: u64,
    statements: u64,
    /// How often the work-item has written the goal's extent.
    writes: u64,
    /// Those that belong to the next entry.
    pieces: Vec<Piece>,
}

impl Writer<'_> {
    fn takes_part(&self, group: u64, wave: usize, mask: u64) -> bool {
        let is_ours = group == self.journal.actor.group && wave == self.wave && mask >> self.lane & 1 != 0;
        is_ours && !self.journal.has_reached_goal
    }
}

impl Listener for Writer<'_> {
    fn begin(&mut self, layout: Layout) {
        self.journal.homes = Homes::new(&layout, &self.roots);
        self.journal.objects = layout.objects;
    }

    fn wants(&self, _: usize) -> bool {
        true
    }

    fn access(&mut self, group: u64, access: &Access) {
        if !self.takes_part(group, access.wave, access.mask) {
            return;
        }
        if let Goal::Write(extent, _) = self.goal {
            self.writes += self.journal.homes.writers(access, extent).filter(|&lane| lane == self.lane).count() as u64;
        }
        if access.is_piece() {
            let offset = access.lanes.offset(self.lane);
            let bytes = access.values(self.lane).after;
            self.pieces.push(Piece { object: access.object, offset, writes: access.mode.writes(), bytes });
        }
    }

    fn probe(&mut self, group: u64, probe: &Probe) {
        let time = self.time;
        self.time += u64::from(group == self.journal.actor.group);
        if !self.takes_part(group, probe.wave, probe.mask) {
            return;
        }
        let journal = &mut self.journal;
        let site = &journal.plan.sites[probe.number as usize];
        let function = journal.plan.function(site);
        let word = |(operand, &value)| Word::of(probe, operand, self.lane, function.ty(value));
        let occurrences = &mut self.occurrences[probe.number as usize];
        let entry = Entry {
            site: probe.number,
            occurrence: std::mem::replace(occurrences, *occurrences + 1),
            time,
            statements: self.statements,
            words: site.values.iter().enumerate().map(word).collect(),
            pieces: std::mem::take(&mut self.pieces).into(),
        };
        self.statements += u64::from(journal.plan.is_statement(site));
        journal.has_reached_goal = match *self.goal {
            Goal::Entry(number) => number == journal.end(),
            Goal::Time(wanted) => wanted == time,
            Goal::Statement(earlier) => self.statements > earlier,
            Goal::Write(_, earlier) => self.writes > earlier,
            Goal::End => false,
        };
        if journal.entries.len() == MAX_ENTRIES {
            journal.entries.pop_front();
            journal.first += 1;
        }
        journal.entries.push_back(entry);
        if journal.has_reached_goal {
            probe.halt();
        }
    }
}
