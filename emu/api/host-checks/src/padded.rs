//! `out-of-bounds`, with `--strict`: the host uses a mapped image as if its rows or slices were packed.
//!
//! Each row ends with its page, and the pages up to the next row are never used. A touch of one, even a read, leaves a mark
//! in the page tables. A host that sweeps over the padding and stops at a row, as a `memset` of whole rows does, knows the pitch.
#![allow(unsafe_code)]

use crate::memory::{self, PAGE};
use memmap2::{Advice, MmapOptions, MmapRaw};
use std::ops::Range;
use wavegrind_command::Rect;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;

/// Each row takes a page. This much may be spent on that, beyond twice the texels' own size.
const MAX_WASTE: usize = 256 << 20;

/// The memory that the host gets for a mapping, in place of the image's own.
pub struct PaddedRows {
    pages: MmapRaw,
    /// By host address.
    rows: Rect,
}

impl PaddedRows {
    /// `None` for one row, which has no pitch, and if there is no room.
    pub fn new(extent @ [width, height, depth]: [usize; 3]) -> Option<Self> {
        let used = width.next_multiple_of(*PAGE);
        if height * depth == 1 || used * height * depth > MAX_WASTE + 2 * width * height * depth {
            return None;
        }
        // The padding is longer than a row, so that packed rows never reach the end of the last stretch of it.
        let row_pitch = 2 * used + *PAGE;
        let slice_pitch = row_pitch * (height + 1);
        let pages =
            MmapRaw::from(MmapOptions::new().len(slice_pitch * depth + *PAGE).no_reserve_swap().map_anon().ok()?);
        // It fails only where there are no huge pages.
        let _ = pages.advise(Advice::NoHugePage);
        let start = pages.as_ptr().expose_provenance() + used - width;
        Some(Self { rows: Rect::new([start, 0, 0], extent, [row_pitch, slice_pitch]).ok()?, pages })
    }

    pub fn rows(&self) -> Rect {
        self.rows
    }

    pub fn start(&self) -> *mut u8 {
        self.pages.as_mut_ptr().with_addr(self.rows.span().start)
    }

    /// Hands over each row in turn. For the map and the unmap command, while the host must keep away.
    pub fn for_each_row(&self, mut visit: impl FnMut(&mut [u8])) {
        for row in self.rows.rows() {
            // SAFETY: the row lies in our own pages.
            visit(unsafe { std::slice::from_raw_parts_mut(self.pages.as_mut_ptr().with_addr(row.start), row.len()) });
        }
    }

    /// Whether the touched pages of padding lead up to a row, and not just because packed rows would end there.
    fn is_sweep(&self, rows: &[Range<usize>], padding: &[usize]) -> bool {
        let [first, .., last] = rows else { return true };
        let Some(&furthest) = padding.iter().rfind(|&&page| page < last.start) else { return false };
        let next = &rows[rows.partition_point(|row| row.start < furthest)];
        let packed_end = first.start + self.rows.volume();
        furthest + 2 * *PAGE > next.start && !(furthest..next.end + next.len()).contains(&packed_end)
    }

    /// To be called at the unmap, with the origin of the map.
    pub fn check(&self, origin: &Origin) {
        let rows = Vec::from_iter(self.rows.rows());
        let is_padding = |page: &usize| !self.rows.contains(page + *PAGE - 1);
        let all = self.pages.as_ptr().addr()..self.pages.as_ptr().addr() + self.pages.len();
        let padding = Vec::from_iter(memory::used_pages(&all).into_iter().map(|page| page.address).filter(is_padding));
        let Some(&touched) = padding.first().filter(|_| !self.is_sweep(&rows, &padding)) else { return };
        let row = rows.partition_point(|row| row.start < touched) - 1;
        let [width, height, _] = self.rows.extent();
        let message = format!(
            "the host touches the padding after row {} of slice {} of a mapped image",
            row % height,
            row / height
        );
        let finding = Finding {
            notes: vec![format!(
                "a row has {width} bytes, and the map gave a row pitch of {} and a slice pitch of {}",
                self.rows.row_pitch(),
                self.rows.slice_pitch()
            )],
            help: Some(
                "step from row to row and from slice to slice by the pitches that clEnqueueMapImage returns".into(),
            ),
            ..Finding::new(Kind::OutOfBounds, Severity::Error, message)
        };
        origin.report(finding, None);
    }
}
