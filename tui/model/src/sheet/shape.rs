//! Decides how wide a sheet is, from a launch that uses its memory.

use super::strides::{self, Basis, Root, Stride};
use super::{Note, Sheet};
use crate::Program;
use std::cmp::Reverse;
use wavegrind_command::{Grid, Launch};
use wavegrind_ir::CType;

/// A literal factor up to this size picks a field or a channel, and not a row.
const MAX_FIELDS: u64 = 4;

/// How a launch knows a sheet's memory.
#[derive(Clone, Copy)]
pub(super) enum Known<'a> {
    Argument(usize),
    Variable(&'a str),
}

impl Sheet {
    /// The bytes in a row, as the kernel indexes it. `element` is the type that it does so in.
    pub(super) fn indexed_pitch(
        &mut self,
        program: &Program,
        launch: &Launch,
        known: Known,
        element: &CType,
    ) -> Option<usize> {
        let is_ours = |root: Root| match (root, known) {
            (Root::Argument(own), Known::Argument(number)) => own == number,
            (Root::Global(id), Known::Variable(name)) => program.module.globals[id].variable.name == name,
            _ => false,
        };
        let element = match element {
            CType::Array(inner, _) => inner,
            other => other,
        };
        // A row of its own shows a struct's fields best.
        if matches!(element, CType::Record(_)) {
            return None;
        }
        let element_bytes = element.size(program.module.target)?.max(1);
        let found = strides::of_launch(&program.module, launch).into_iter().filter(|&(root, _)| is_ours(root));
        let stride = self.likeliest(found.map(|(_, stride)| stride), &launch.grid, element_bytes)?;

        // With one element for each work-item, rows that are shorter than the launch's would overlap.
        let [width, height, depth] = launch.grid.global;
        let is_one_each =
            [height, depth, element_bytes].into_iter().try_fold(width, u64::checked_mul) == Some(self.size() as u64);
        let columns = stride.length / element_bytes;
        if is_one_each && stride.axis == Some(1) && columns < width && !self.is_local() {
            self.notes
                .push(Note::plain(format!("the kernel takes it for {columns} wide, but the launch is {width} wide")));
            return None;
        }
        Some(stride.length as usize)
    }

    fn likeliest(&self, strides: impl Iterator<Item = Stride>, grid: &Grid, element_bytes: u64) -> Option<Stride> {
        let size = self.size() as u64;
        let fits = |stride: &Stride| {
            let least = if stride.basis == Basis::Literal { MAX_FIELDS } else { 1 };
            stride.length / element_bytes > least
                && stride.length <= size / 2
                && stride.length.is_multiple_of(self.scalar.size())
        };
        // `group * 16 + local_id` steps from tile to tile, along one row.
        let is_tile = |stride: &Stride| {
            let is_group_size = grid.local.iter().any(|&local| u64::from(local) == stride.first_factor);
            is_group_size && stride.basis < Basis::Increment && !self.is_local()
        };
        let rows = strides.filter(fits).filter(|stride| !is_tile(stride) || stride.axis > Some(0));
        rows.min_by_key(|stride| {
            (is_tile(stride), !size.is_multiple_of(stride.length), Reverse(stride.basis), stride.length)
        })
    }

    /// The bytes in a row, if each row of a launch has a row of it.
    pub(super) fn pitch_by_grid(&self, grid: &Grid) -> Option<usize> {
        let rows = grid.global[1].saturating_mul(grid.global[2]) as usize;
        (grid.dimensions > 1 && rows > 0 && self.len().is_multiple_of(rows)).then(|| self.size() / rows)
    }
}
