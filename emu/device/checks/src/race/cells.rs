//! The detailed history of a stretch of memory.
//!
//! For each role a cell keeps two stamps: the latest, and of the earlier ones that are not ordered
//! before it the most distant. Whoever conflicts with any access in that role then conflicts with one
//! of the two. Cells are as large as the accesses so far allow, and a plane of stamps exists once it is used.

use super::stamp::{Stamp, Stamper};
use parking_lot::Mutex;
use wavegrind_analysis::sharing::Role;
use wavegrind_execution::{CHUNK, Footprint};
use wavegrind_ir::lanes_of;
use wavegrind_simd::widest_safe;

/// A cell has at most `1 << LARGEST` bytes.
const LARGEST: u32 = 6;
const ROLES: usize = Role::ALL.len();
/// The planes of the latest writes and reads.
const PLAIN: u8 = 1 << Role::Write as u8 | 1 << Role::Read as u8;

/// Planes of this length are kept for later launches, as fresh memory costs more than checking does.
const SPARE_LENGTH: usize = super::pages::PAGE / 4;
const MAX_SPARES: usize = 4096;
static SPARES: Mutex<Vec<Vec<Stamp>>> = Mutex::new(Vec::new());

/// An earlier access that conflicts with a lane's, unless fences and atomics order them.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub stamp: Stamp,
    pub role: Role,
    pub lane: usize,
    /// The bytes that both touch.
    pub offset: usize,
    pub bytes: usize,
}

pub type OnConflict<'a> = &'a mut dyn FnMut(Conflict);

pub struct Cells {
    size: usize,
    /// A cell has `1 << shift` bytes.
    shift: u32,
    /// The latest stamps by role, and then the older ones.
    planes: [Vec<Stamp>; 2 * ROLES],
    /// A bit for each plane that exists.
    present: u8,
    /// [`Self::sweep_chunk`], for the widest vectors that the processor has.
    sweep: fn(&mut Cells, usize, usize, &Stamper) -> bool,
}

impl Drop for Cells {
    fn drop(&mut self) {
        for plane in self.planes.iter_mut().filter(|plane| plane.len() == SPARE_LENGTH) {
            if let Some(mut spares) = SPARES.try_lock().filter(|spares| spares.len() < MAX_SPARES) {
                spares.push(std::mem::take(plane));
            }
        }
    }
}

impl Cells {
    pub fn new(size: usize) -> Self {
        let sweep = widest_safe!(|cells: &mut Cells, cell: usize, lane: usize, stamper: &Stamper| -> bool {
            cells.sweep_chunk(cell, lane, stamper).is_some()
        });
        Self {
            size: size.next_multiple_of(1 << LARGEST),
            shift: LARGEST,
            planes: Default::default(),
            present: 0,
            sweep,
        }
    }

    /// Makes the latest plane of a role, and cells whose size divides `boundaries`.
    #[inline]
    fn prepare(&mut self, role: Role, boundaries: usize) {
        if boundaries.trailing_zeros() < self.shift {
            self.split(boundaries.trailing_zeros());
        }
        self.require(role as usize);
    }

    #[cold]
    fn split(&mut self, shift: u32) {
        let parts = 1 << (std::mem::replace(&mut self.shift, shift) - shift);
        for plane in &mut self.planes {
            *plane = plane.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, parts)).collect();
        }
    }

    #[inline]
    fn require(&mut self, plane: usize) {
        if self.present >> plane & 1 == 0 {
            self.add_plane(plane);
        }
    }

    #[cold]
    fn add_plane(&mut self, plane: usize) {
        let length = self.size >> self.shift;
        let mut spare =
            if length == SPARE_LENGTH { SPARES.try_lock().and_then(|mut spares| spares.pop()) } else { None };
        spare.iter_mut().for_each(|stamps| stamps.fill(0));
        self.planes[plane] = spare.unwrap_or_else(|| vec![0; length]);
        self.present |= 1 << plane;
    }

    /// The planes that exist and conflict with a role.
    #[inline(always)]
    fn conflicting_planes(&self, role: Role) -> u64 {
        let roles = role.conflicting().0;
        (self.present & (roles | roles << ROLES)).into()
    }

    /// Whether it has only seen plain accesses, and none that met another work-item's with nothing to order them.
    pub fn is_exclusive(&self) -> bool {
        self.present & !PLAIN == 0
    }

    /// Where a role's stamps are, and the shift from an offset to its cell.
    pub fn plane(&self, role: Role) -> (*const Stamp, u32) {
        (self.planes[role as usize].as_ptr(), self.shift)
    }

    /// Enters stamps, each at an offset whose bytes no other work-item has touched.
    pub fn restore(&mut self, places: impl Iterator<Item = (usize, Stamp)>, bytes: usize, role: Role) {
        for (offset, stamp) in places {
            self.prepare(role, offset | bytes);
            self.planes[role as usize][offset >> self.shift..(offset + bytes) >> self.shift].fill(stamp);
        }
    }

    /// Records some lanes of a footprint whose offsets count from the first cell.
    pub fn record(
        &mut self,
        footprint: &Footprint,
        lanes: u64,
        bytes: usize,
        stamper: &Stamper,
        on_conflict: OnConflict,
    ) {
        let (first, spacing) = (footprint.offset(lanes.trailing_zeros() as usize), i64::from(footprint.index.spacing));
        self.prepare(stamper.role, first | (spacing * footprint.scale) as usize | bytes);
        let contiguous = bytes == 1 << self.shift && footprint.stride() == bytes as i64;
        let (mut rest, regular) = (lanes, if contiguous { footprint.index.regular } else { 0 });
        for lane in (0..u64::BITS as usize).step_by(CHUNK).take_while(|_| regular != 0) {
            let (chunk, is_regular) = (u64::from(u16::MAX) << lane, regular >> (lane / CHUNK) & 1 != 0);
            if lanes & chunk == 0 {
                continue;
            }
            if !is_regular
                || lanes & chunk != chunk
                || !(self.sweep)(self, footprint.offset(lane) >> self.shift, lane, stamper)
            {
                break;
            }
            rest &= !chunk;
        }
        if rest != 0 && bytes == 1 << self.shift {
            rest = self.record_quiet_lanes(footprint, rest, stamper);
        }
        if rest != 0 {
            self.record_lanes(footprint, rest, bytes, stamper, on_conflict);
        }
    }

    /// Records a chunk of lanes in as many neighbouring cells, unless one of them needs a closer look.
    #[inline(always)]
    fn sweep_chunk(&mut self, cell: usize, lane: usize, stamper: &Stamper) -> Option<()> {
        let (role, mut own) = (stamper.role as usize, [0; CHUNK]);
        for (at, own) in own.iter_mut().enumerate() {
            *own = stamper.stamp(lane + at);
        }
        for plane in lanes_of(self.conflicting_planes(stamper.role)) {
            if distances(stamper, self.chunk(plane, cell)?, &own).1 {
                return None;
            }
        }
        let latest = *self.chunk(role, cell)?;
        if stamper.role != Role::Write
            && let (near, true) = distances(stamper, &latest, &own)
        {
            let older = self.chunk(ROLES + role, cell)?;
            let far = distances(stamper, older, &own).0;
            for at in 0..CHUNK {
                older[at] = if near[at] >= far[at].max(1) { latest[at] } else { older[at] };
            }
        }
        *self.chunk(role, cell)? = own;
        Some(())
    }

    #[inline(always)]
    fn chunk(&mut self, plane: usize, cell: usize) -> Option<&mut [Stamp; CHUNK]> {
        self.planes.get_mut(plane)?.get_mut(cell..)?.first_chunk_mut()
    }

    /// Records plain accesses of one cell each, until one meets a conflict. Returns the lanes that are left.
    #[inline]
    fn record_quiet_lanes(&mut self, footprint: &Footprint, mut lanes: u64, stamper: &Stamper) -> u64 {
        const OLDER_READS: u8 = 1 << (ROLES + Role::Read as usize);
        let (shift, stamper, footprint, [writes, reads, _, _, _, older, ..]) =
            (self.shift, *stamper, *footprint, &mut self.planes);
        let (stamps, others, older) = match stamper.role {
            Role::Write if self.present & !PLAIN == 0 => (&mut writes[..], &reads[..], &mut [][..]),
            Role::Read if self.present & !(PLAIN | OLDER_READS) == 0 => (&mut reads[..], &writes[..], &mut older[..]),
            _ => return lanes,
        };
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let (cell, own) = (footprint.offset(lane) >> shift, stamper.stamp(lane));
            if others.get(cell).is_some_and(|&other| !stamper.is_plainly_ordered(other, own)) {
                break;
            }
            if !stamper.is_plainly_ordered(stamps[cell], own) {
                let Some(older) = older.get_mut(cell) else { break };
                if stamper.distance(stamps[cell], own) >= stamper.distance(*older, own).max(1) {
                    *older = stamps[cell];
                }
            }
            stamps[cell] = own;
            lanes &= lanes - 1;
        }
        lanes
    }

    fn record_lanes(
        &mut self,
        footprint: &Footprint,
        lanes: u64,
        bytes: usize,
        stamper: &Stamper,
        on_conflict: OnConflict,
    ) {
        let (shift, role) = (self.shift, stamper.role as usize);
        let others = self.conflicting_planes(stamper.role) & !(1 << role);
        for lane in lanes_of(lanes) {
            let (offset, own) = (footprint.offset(lane), stamper.stamp(lane));
            for cell in offset >> shift..(offset + bytes) >> shift {
                let distance = |plane: usize| stamper.distance(self.planes[plane % (2 * ROLES)][cell], own);
                let (near, far) = (distance(role), lanes_of(others).fold(0, |any, plane| any | distance(plane)));
                if far != 0 || (near != 0 && stamper.role == Role::Write) {
                    self.report_conflicts(cell, lane, stamper, on_conflict);
                }
                let latest = std::mem::replace(&mut self.planes[role][cell], own);
                if near != 0 {
                    self.require(ROLES + role);
                    let older = &mut self.planes[ROLES + role][cell];
                    if near >= stamper.distance(*older, own) {
                        *older = latest;
                    }
                }
            }
        }
    }

    /// Stores come first.
    #[cold]
    fn report_conflicts(&self, cell: usize, lane: usize, stamper: &Stamper, on_conflict: OnConflict) {
        for plane in lanes_of(self.conflicting_planes(stamper.role)) {
            let (stamp, role) = (self.planes[plane][cell], Role::ALL[plane % ROLES]);
            if stamper.distance(stamp, stamper.stamp(lane)) != 0 {
                on_conflict(Conflict { stamp, role, lane, offset: cell << self.shift, bytes: 1 << self.shift });
            }
        }
    }
}

/// Each earlier stamp's distance from a lane's own, and whether any is not 0.
#[inline(always)]
fn distances(stamper: &Stamper, earlier: &[Stamp; CHUNK], own: &[Stamp; CHUNK]) -> ([u64; CHUNK], bool) {
    let (mut distances, mut any) = ([0; CHUNK], 0);
    for at in 0..CHUNK {
        distances[at] = stamper.distance(earlier[at], own[at]);
        any |= distances[at];
    }
    (distances, any != 0)
}
