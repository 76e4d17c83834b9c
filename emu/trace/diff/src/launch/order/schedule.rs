//! An order of a launch's work-items, and rewriting a kernel to follow it.
//!
//! The engine runs its work-items in one order. So the rewritten kernel looks up in a table which work-item of the
//! launch each of those is to stand for, and answers all questions about ids for that one.

use crate::launch::rewrite::{add_table, one, rewrite, table_word, with_int};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::Grid;
use wavegrind_ir::{Binary, Builder, Inst, Module, Op, Query, Type, Value};

/// A work-item's global id as one number, without the launch's offset.
pub type Item = u32;

/// Which rearrangements leave a kernel's meaning alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freedom {
    /// Its work-items share nothing but global memory, so each can run alone, and at any time.
    Serial,
    /// Groups stay together.
    Groups,
    /// So do sub-groups, and each work-item keeps its lane.
    WholeGroups,
}

/// What all orders of a launch have in common.
struct Shape {
    grid: Grid,
    /// The engine's own order.
    reference: Vec<Item>,
    /// Each group's positions in that.
    groups: Vec<Range<usize>>,
}

#[derive(Clone)]
pub struct Order {
    shape: Arc<Shape>,
    freedom: Freedom,
    items: Vec<Item>,
}

impl Order {
    /// The engine's own. The launch must have fewer work-items than an [`Item`] can count.
    pub fn reference(grid: Grid, freedom: Freedom) -> Self {
        let mut reference = Vec::new();
        let mut groups = Vec::new();
        for index in 0..grid.group_counts().iter().product() {
            let group = grid.group_id(index);
            let size = |axis: usize| {
                let local = u64::from(grid.local[axis]);
                local.min(grid.global[axis] - group[axis] * local)
            };
            let number = |index| {
                let id = grid.work_item(group, index);
                (0..3)
                    .rev()
                    .fold(0, |number, axis| number * grid.global[axis] + id[axis].wrapping_sub(grid.offset[axis]))
            };
            let start = reference.len();
            reference.extend((0..(0..3).map(size).product()).map(|index| number(index) as Item));
            groups.push(start..reference.len());
        }
        Self { items: reference.clone(), shape: Arc::new(Shape { grid, reference, groups }), freedom }
    }

    /// The same order, with each wavefront's lanes in lockstep as on a GPU.
    pub fn in_lockstep(&self) -> Self {
        let freedom = if self.is_serial() { Freedom::Groups } else { self.freedom };
        Self { shape: self.shape.clone(), freedom, items: self.shape.reference.clone() }
    }

    pub fn is_serial(&self) -> bool {
        self.freedom == Freedom::Serial
    }

    pub fn item_count(&self) -> usize {
        self.items.len()
    }

    /// The work-item that one of the engine's stands for.
    pub fn item(&self, group: u64, index: u64) -> Item {
        let start = if self.is_serial() { group as usize } else { self.shape.groups[group as usize].start };
        self.items[start + index as usize]
    }

    /// The work-items that have a key change places with each other, so that their keys rise. A group goes by its
    /// least key.
    pub fn sorted_by(&self, key: impl Fn(Item) -> Option<f64>) -> Self {
        let mut items = self.items.clone();
        if self.is_serial() {
            sort_keyed(&mut items, |&item| key(item));
        } else {
            let mut groups = Vec::from_iter(self.shape.groups.iter().map(|group| items[group.clone()].to_vec()));
            if self.freedom == Freedom::Groups {
                groups.iter_mut().for_each(|group| sort_keyed(group, |&item| key(item)));
            }
            // Only groups of one shape can stand for each other, so the smaller ones at the grid's edges stay.
            let full_size = self.shape.groups[0].len();
            sort_keyed(&mut groups, |group| {
                group.iter().filter_map(|&item| key(item)).min_by(f64::total_cmp).filter(|_| group.len() == full_size)
            });
            items = groups.concat();
        }
        Self { shape: self.shape.clone(), freedom: self.freedom, items }
    }

    pub fn reversed(&self) -> Self {
        let mut positions = vec![0.0; self.items.len()];
        self.items.iter().zip(0u32..).for_each(|(&item, position)| positions[item as usize] = -f64::from(position));
        self.sorted_by(|item| Some(positions[item as usize]))
    }

    pub fn shuffled(&self, random: &mut fastrand::Rng) -> Self {
        let keys = Vec::from_iter(self.items.iter().map(|_| random.f64()));
        self.sorted_by(|item| Some(keys[item as usize]))
    }

    /// What the rewritten kernel is launched with.
    pub fn physical_grid(&self) -> Grid {
        let grid = self.shape.grid;
        let global = [self.items.len() as u64, 1, 1];
        if self.is_serial() { Grid { dimensions: 1, offset: [0; 3], global, local: [1; 3], ..grid } } else { grid }
    }

    /// For each work-item of the physical grid, the one that it stands for.
    pub fn table(&self) -> Vec<Item> {
        let mut table = self.items.clone();
        if !self.is_serial() {
            self.shape.reference.iter().zip(&self.items).for_each(|(&physical, &item)| table[physical as usize] = item);
        }
        table
    }

    /// Makes a kernel follow the [`Self::table`] of any order like this one, which it adds to the module.
    pub fn impose(&self, module: &mut Module, kernel: usize) {
        let table = add_table(module, self.items.len());
        let physical = self.physical_grid();
        let grid = self.shape.grid;
        module.kernels[kernel].required_group_size = None;
        rewrite(module, kernel, |_, _| {
            |b: &mut Builder, inst: &Inst| {
                let Op::Query(query) = inst.op else { return None };
                let item = |b: &mut Builder| {
                    let own = physical_item(b, physical);
                    let item = table_word(b, table, own, Type::I32);
                    b.resize(item, Type::I64, false)
                };
                let answer = answer(b, query, grid, item)?;
                one(b.resize(answer, query.result_type(), false))
            }
        });
    }
}

/// Sorts the things that have a key among the places that they hold.
fn sort_keyed<T: Clone>(things: &mut [T], key: impl Fn(&T) -> Option<f64>) {
    let mut keyed =
        Vec::from_iter(things.iter().enumerate().filter_map(|(at, own)| Some((at, key(own)?, own.clone()))));
    let places = Vec::from_iter(keyed.iter().map(|&(at, ..)| at));
    keyed.sort_by(|a, b| a.1.total_cmp(&b.1));
    places.into_iter().zip(keyed).for_each(|(at, (.., thing))| things[at] = thing);
}

/// The running work-item's number, as an `I64`.
fn physical_item(b: &mut Builder, grid: Grid) -> Value {
    (0..3u8).rev().fold(b.int(Type::I64, 0), |outer, axis| {
        let group = b.query(Query::GroupId(axis));
        let start = with_int(b, Binary::Mul, group, grid.local[usize::from(axis)].into());
        let local = b.query(Query::LocalId(axis));
        let local = b.resize(local, Type::I64, false);
        let id = b.binary(Binary::Add, start, local);
        let scaled = with_int(b, Binary::Mul, outer, grid.global[usize::from(axis)] as i64);
        b.binary(Binary::Add, scaled, id)
    })
}

/// The answer for a work-item of the launch, as an `I64`. `None` if the engine's own answer holds.
fn answer(b: &mut Builder, query: Query, grid: Grid, item: impl Fn(&mut Builder) -> Value) -> Option<Value> {
    let local = |axis: u8| i64::from(grid.local[usize::from(axis)]);
    let global = |axis: u8| grid.global[usize::from(axis)] as i64;
    let offset = |axis: u8| grid.offset[usize::from(axis)] as i64;
    let id = |b: &mut Builder, axis: u8| {
        let item = item(b);
        let outer = with_int(b, Binary::UDiv, item, (0..axis).map(global).product());
        with_int(b, Binary::URem, outer, global(axis))
    };
    let group = |b: &mut Builder, axis: u8| {
        let id = id(b, axis);
        with_int(b, Binary::UDiv, id, local(axis))
    };
    let group_start = |b: &mut Builder, axis: u8| {
        let group = group(b, axis);
        with_int(b, Binary::Mul, group, local(axis))
    };
    Some(match query {
        Query::Lane | Query::Wavefront => return None,
        Query::WorkDim => b.int(Type::I64, grid.dimensions.into()),
        Query::EnqueuedLocalSize(axis) => b.int(Type::I64, local(axis)),
        Query::NumGroups(axis) => b.int(Type::I64, grid.group_counts()[usize::from(axis)] as i64),
        Query::GlobalSize(axis) => b.int(Type::I64, global(axis)),
        Query::GlobalOffset(axis) => b.int(Type::I64, offset(axis)),
        Query::GroupId(axis) => group(b, axis),
        Query::LocalId(axis) => {
            let id = id(b, axis);
            with_int(b, Binary::URem, id, local(axis))
        }
        Query::GroupStart(axis) => {
            let start = group_start(b, axis);
            with_int(b, Binary::Add, start, offset(axis))
        }
        Query::LocalSize(axis) => {
            let start = group_start(b, axis);
            let end = b.int(Type::I64, global(axis));
            let left = b.binary(Binary::Sub, end, start);
            with_int(b, Binary::UMin, left, local(axis))
        }
    })
}
