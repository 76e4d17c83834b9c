//! Finds the evenly spaced run of lanes at the start of a footprint.

use wavegrind_execution::{CHUNK, Footprint};

/// The accesses of neighbouring lanes, at rising offsets and with no overlap.
#[derive(Clone, Copy)]
pub struct Stripe {
    pub lane: usize,
    pub count: usize,
    pub offset: usize,
    /// Equal to `bytes` if there is one lane.
    pub stride: usize,
    pub bytes: usize,
}

impl Stripe {
    /// The longest one in regular chunks that starts with the first of `lanes` and is at most `room` bytes long.
    /// It has that lane even if there is no room.
    #[inline]
    pub fn first(footprint: &Footprint, lanes: u64, bytes: usize, room: usize) -> Self {
        let lane = lanes.trailing_zeros() as usize;
        let offset = footprint.offset(lane);
        let stride = footprint.stride() as usize;
        let most = (lanes >> lane).trailing_ones();
        let mut count = 0;
        while count < most as usize
            && footprint.index.regular >> ((lane + count) / CHUNK) & 1 != 0
            && footprint.offset(lane + count) == offset.wrapping_add(count.wrapping_mul(stride))
        {
            count += CHUNK - (lane + count) % CHUNK;
        }
        if count == 0 || most == 1 || stride < bytes || stride > room.saturating_sub(bytes) {
            return Self { lane, count: 1, offset, stride: bytes, bytes };
        }
        let mut stripe = Self { lane, count: count.min(most as usize), offset, stride, bytes };
        if stripe.length() > room {
            stripe.count = (room - bytes) / stride + 1;
        }
        stripe
    }

    /// From its first byte to the end of its last.
    pub fn length(&self) -> usize {
        (self.count - 1) * self.stride + self.bytes
    }

    pub fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.count) << self.lane
    }
}
