//! The history of a piece of memory: the earlier accesses that a new one may race with. Other detectors call it shadow memory.
//!
//! The full form, [`cells`], costs eight bytes or more for each element and site. Most memory is used in ways that need
//! far less, so a history starts in a compact form. A compact form never decides that there is a new race. When an access
//! does not fit it, it is converted to the next form, with nothing lost:
//!
//! | Memory | Form | Lasts while |
//! |---|---|---|
//! | A buffer ([`pages`]) | [`ledger`], for the whole buffer | No work-item touches what another has written |
//! | | [`claims`], for each page | Each byte of the page belongs to one work-item |
//! | | [`cells`], for each page | To the launch's end |
//! | A local array ([`local`]) | [`tiles`] | Each wavefront keeps to its own slice |
//! | | [`cells`] | To the launch's end |
//!
//! The ledger and claims both keep a work-item's accesses to its own bytes as [`visits`].

mod cells;
mod claims;
mod ledger;
mod local;
mod pages;
mod stripe;
mod tiles;
mod visits;

pub use ledger::{GroupLog, Ledger};
pub use local::LocalHistory;
pub use pages::BufferHistory;

use wavegrind_execution::Footprint;

/// A buffer's history is locked, and changes its form, this many bytes at a time.
const PAGE: usize = 4096;

/// Whether the lanes lie so far apart that each is likely to miss the cache.
#[inline]
fn is_scattered(footprint: &Footprint) -> bool {
    const SCATTERED_BYTES: u64 = 64 * PAGE as u64;
    !footprint.index.rows
        && u64::from(footprint.index.max.abs_diff(footprint.index.min)) * footprint.scale as u64 > SCATTERED_BYTES
}
