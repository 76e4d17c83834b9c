//! The ways to take groups out of a launch.
//!
//! A program's size shows in three places at once: its grid, an argument such as `n`, and its buffers. To cut all three
//! alike gives the launch that the program would have made for a smaller input, with the same overrun or remainder.

use crate::Case;
use crate::case::Memory;
use wavegrind_command::Argument;
use wavegrind_ir::{CType, little_endian};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Front,
    Back,
}

/// One way to cut, for any number of groups.
#[derive(Clone)]
pub struct Cut {
    /// Several only if they are equally long, as those of a square matrix are.
    axes: Vec<usize>,
    end: End,
    /// With none, only the grid is cut, and a cut at the front becomes its offset.
    problem: Option<Problem>,
}

/// What is cut along with the grid.
#[derive(Clone)]
struct Problem {
    /// The arguments that may hold its size.
    sizes: Vec<usize>,
    /// A memory that stays whole, as a table must.
    spared: Option<usize>,
}

impl Cut {
    /// Those that may suit a case, the most natural first.
    pub fn all(case: &Case) -> Vec<Self> {
        let grid = case.launch.grid;
        let long = Vec::from_iter((0..3).rev().filter(|&axis| grid.group_counts()[axis] > 1));
        let is_square = long.len() > 1 && long.iter().all(|&axis| case.length(axis) == case.length(long[0]));
        let axes = Vec::from_iter(long.iter().map(|&axis| vec![axis]).chain(is_square.then(|| long.clone())));
        let with_problems = axes.iter().flat_map(|axes| Problem::all(case, axes[0]).map(move |own| (axes, Some(own))));
        let ways = with_problems.chain(axes.iter().filter(|axes| axes.len() == 1).map(|axes| (axes, None)));
        let at_both_ends = |(axes, problem): (&Vec<usize>, Option<Problem>)| {
            [End::Back, End::Front].map(|end| Self { axes: axes.clone(), end, problem: problem.clone() })
        };
        ways.flat_map(at_both_ends).collect()
    }

    /// It counts in steps, each of which is whole groups along all its axes.
    fn step(&self, case: &Case) -> u64 {
        self.axes.iter().map(|&axis| case.launch.grid.local[axis].into()).max().unwrap_or(1)
    }

    /// The most steps that leave a work-item.
    pub fn most_steps(&self, case: &Case) -> u64 {
        let shortest = self.axes.iter().map(|&axis| case.launch.grid.global[axis]).min().unwrap_or(1);
        shortest.saturating_sub(1) / self.step(case).max(1)
    }

    /// `None` if that leaves no launch.
    pub fn apply(&self, case: &Case, steps: u64) -> Option<Case> {
        let items = steps.checked_mul(self.step(case))?;
        let mut smaller = case.clone();
        for &axis in &self.axes {
            let grid = &mut smaller.launch.grid;
            let is_whole_groups = items.is_multiple_of(grid.local[axis].into());
            grid.global[axis] = grid.global[axis].checked_sub(items).filter(|&left| left > 0 && is_whole_groups)?;
            if self.problem.is_none() && self.end == End::Front {
                grid.offset[axis] = grid.offset[axis].checked_add(items)?;
            }
        }
        let Some(Problem { sizes, spared }) = &self.problem else { return Some(smaller) };
        for &argument in sizes {
            let value = case.integer(argument)?;
            let left = value.checked_sub(case.multiple(self.axes[0], value)? * items).filter(|&left| left > 0)?;
            let Argument::Bytes(bytes) = &mut smaller.launch.arguments[argument] else { return None };
            *bytes = left.to_le_bytes()[..bytes.len()].into();
        }
        for (_, memory) in smaller.memories.iter_mut().enumerate().filter(|&(number, _)| Some(number) != *spared) {
            // The inner axes come first, while the outer ones still have their lengths.
            for &axis in self.axes.iter().rev() {
                *memory = self.crop(case, memory, axis, items)?;
            }
        }
        Some(smaller)
    }

    /// Takes the elements of some work-items out of each row. A memory whose size has nothing to do with the axis stays.
    fn crop(&self, case: &Case, memory: &Memory, axis: usize, items: u64) -> Option<Memory> {
        let Some(element_bytes) = memory.element_bytes else { return Some(memory.clone()) };
        let elements = (memory.bytes.len() / element_bytes) as u64;
        let outer = (axis + 1..3).fold(1, |rows: u64, outer| rows.saturating_mul(case.length(outer)));
        let rows =
            if memory.bytes.len().is_multiple_of(element_bytes) && elements.is_multiple_of(outer) { outer } else { 1 };
        let Some(multiple) = case.multiple(axis, elements / rows) else { return Some(memory.clone()) };
        let row = memory.bytes.len() / rows as usize;
        let left = row.checked_sub((multiple * items) as usize * element_bytes).filter(|&left| left > 0)?;
        let start = if self.end == End::Front { row - left } else { 0 };
        Some(memory.select(|bytes| Vec::from_iter(bytes.chunks(row).map(|row| &row[start..][..left])).concat().into()))
    }
}

impl Problem {
    fn all(case: &Case, axis: usize) -> impl Iterator<Item = Self> {
        let is_size = |&argument: &usize| case.integer(argument).and_then(|value| case.multiple(axis, value)).is_some();
        let sizes = Vec::from_iter((0..case.launch.arguments.len()).filter(is_size));
        // A width and a height may be equal.
        let single = sizes.iter().filter(|_| sizes.len() > 1).map(|&size| Self { sizes: vec![size], spared: None });
        let sparing = (0..case.memories.len()).map(|number| Self { sizes: sizes.clone(), spared: Some(number) });
        let whole = Self { sizes: sizes.clone(), spared: None };
        Vec::from_iter([whole].into_iter().chain(single).chain(sparing)).into_iter()
    }
}

impl Case {
    /// The value of an argument, if it is an integer.
    fn integer(&self, argument: usize) -> Option<u64> {
        let param = self.program.kernel(&self.launch).ok()?.params.get(argument)?;
        match (&param.ty, &self.launch.arguments[argument]) {
            (CType::Scalar(scalar), Argument::Bytes(bytes)) if !scalar.is_float() && bytes.len() <= 8 => {
                Some(little_endian(bytes))
            }
            _ => None,
        }
    }

    /// How many work-items along an axis have work: the argument that the grid was rounded up from, or else all.
    fn length(&self, axis: usize) -> u64 {
        let grid = self.launch.grid;
        let rounded_from = grid.global[axis].saturating_sub(grid.local[axis].into()) + 1..=grid.global[axis];
        let integers = (0..self.launch.arguments.len()).filter_map(|argument| self.integer(argument));
        let is_long = grid.group_counts()[axis] > 1;
        integers.filter(|value| is_long && rounded_from.contains(value)).max().unwrap_or(grid.global[axis])
    }

    /// How many times a count holds an axis's length, if it does so to within a group.
    fn multiple(&self, axis: usize, count: u64) -> Option<u64> {
        let length = self.length(axis).max(1);
        let multiple = count.saturating_add(length / 2) / length;
        (multiple > 0 && count.abs_diff(multiple * length) <= self.launch.grid.local[axis].into()).then_some(multiple)
    }
}
