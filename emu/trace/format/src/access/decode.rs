//! Turns records back into accesses.

use super::{Head, LANES, Op, Record, Target, has};
use crate::Error;
use crate::wire::{Decoded, ENDS_EARLY, Wire};
use rustc_hash::FxHashMap;
use wavegrind_ir::lanes_of;

#[derive(Default)]
struct Decoder {
    group: u64,
    wave: u32,
    /// Each site's last record.
    sites: FxHashMap<u32, Record>,
}

pub fn decode<E: From<Error>>(mut input: &[u8], mut visit: impl FnMut(&Record) -> Result<(), E>) -> Result<(), E> {
    let mut decoder = Decoder::default();
    while !input.is_empty() {
        visit(decoder.next(&mut input).map_err(Error::Inconsistent)?)?;
    }
    Ok(())
}

impl Decoder {
    fn next(&mut self, input: &mut &[u8]) -> Decoded<&Record> {
        let flags = u8::take(input)?;
        if flags & has::GROUP != 0 {
            self.group = self.group.wrapping_add(u64::take(input)?);
        }
        if flags & has::WAVE != 0 {
            self.wave = u32::take(input)?;
        }
        let site = u32::take(input)?;
        let first = || Record { head: Head { site, ..Head::default() }, base: 0, shape: [0; LANES] };
        let record = self.sites.entry(site).or_insert_with(first);
        record.head.group = self.group;
        record.head.wave = self.wave;
        if flags & has::TARGET != 0 {
            let ([object, bytes], bits): (_, u8) = Wire::take(input)?;
            let op = *Op::ALL.get(usize::from(bits & 3)).ok_or("an access is of no known kind")?;
            record.head.target = Target { object, bytes, op, faulty: bits & 4 != 0 };
        }
        if flags & has::MASK != 0 {
            record.head.mask = u64::from_le_bytes(Wire::take(input)?);
        }
        if flags & has::LANE != 0 {
            let lane = usize::from(u8::take(input)?) % LANES;
            record.head.mask = 1 << lane;
            record.shape[lane] = 0;
        }
        if flags & has::STRIDE != 0 {
            let stride = i64::take(input)?;
            record.shape = std::array::from_fn(|lane| stride.wrapping_mul(lane as i64));
        }
        if flags & has::TABLE != 0 {
            record.shape = take_table(input, record.head.mask)?;
        }
        record.base = record.base.wrapping_add(i64::take(input)?);
        Ok(record)
    }
}

fn take_table(input: &mut &[u8], mask: u64) -> Decoded<[i64; LANES]> {
    let shift = u32::from(u8::take(input)?);
    let planes = u32::from(u8::take(input)?);
    let mut shape = [0; LANES];
    for plane in 0..planes {
        let bytes = input.split_off(..mask.count_ones() as usize).ok_or(ENDS_EARLY)?;
        lanes_of(mask)
            .zip(bytes)
            .for_each(|(lane, &byte)| shape[lane] |= i64::from(byte).unbounded_shl(shift + 8 * plane));
    }
    Ok(shape)
}
