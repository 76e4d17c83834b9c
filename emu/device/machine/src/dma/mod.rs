//! The DMA engine: every byte that a command moves passes through here.

pub(crate) mod quirks;
mod route;
mod steps;
pub(crate) mod uploads;

pub use quirks::Quirk;
pub use route::{Direction, HostPath, Method, Route};
pub use steps::{Step, Steps};

use crate::Error;
use std::ops::Range;
use wavegrind_command::{Rect, Residence, Transfer};
use wavegrind_engine::Region;

/// A memory object as one end of a movement.
#[derive(Clone, Copy, Debug)]
pub(crate) struct End {
    pub residence: Residence,
    /// Where it starts in its allocation.
    pub offset: usize,
}

impl End {
    fn is_in_host_memory(self) -> bool {
        !matches!(
            self.residence,
            Residence::Device | Residence::DevicePointer | Residence::Shared { fine_grain: false }
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The first contents of an object that this many devices can reach.
    Create {
        devices: usize,
    },
    Move,
    Fill,
    Map {
        layered: bool,
    },
    Unmap,
}

/// All that a driver knows when it chooses how to move bytes. An end is `None` where it is a host pointer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Movement {
    pub purpose: Purpose,
    pub transfer: Transfer,
    pub source: Option<End>,
    pub target: Option<End>,
}

pub(crate) enum Source<'a> {
    Host(&'a [u8]),
    Object(&'a Region),
}

pub(crate) enum Target<'a> {
    Host(&'a mut [u8]),
    Object(&'a Region),
}

/// Moves a transfer's bytes. However wrong the steps are, they stay between each rectangle's first and last byte.
pub(crate) fn carry(source: Source, mut target: Target, transfer: &Transfer, steps: Steps) -> Result<(), Error> {
    if transfer.source.extent() != transfer.target.extent() {
        return Err(Error::Malformed("the two sides of a transfer differ in extent"));
    }
    check_inside(&transfer.source, source.size())?;
    check_inside(&transfer.target, target.size())?;
    steps.try_for_each(transfer, |step| match step {
        Step::Move { from, to } => target.take(to, &source, from),
        Step::Zero(range) => target.take(range.start, &Source::Host(&[0; Steps::WORD]), 0..range.len()),
    })
}

impl Source<'_> {
    fn size(&self) -> usize {
        match self {
            Self::Host(bytes) => bytes.len(),
            Self::Object(region) => region.size,
        }
    }
}

impl Target<'_> {
    fn size(&self) -> usize {
        match self {
            Self::Host(bytes) => bytes.len(),
            Self::Object(region) => region.size,
        }
    }

    fn take(&mut self, to: usize, source: &Source, from: Range<usize>) -> Result<(), Error> {
        match (source, self) {
            (Source::Host(bytes), Self::Host(into)) => into[to..][..from.len()].copy_from_slice(&bytes[from]),
            (Source::Host(bytes), Self::Object(into)) => into.storage.write(into.offset + to, &bytes[from]),
            (Source::Object(region), Self::Host(into)) => {
                region.storage.read(region.offset + from.start, &mut into[to..][..from.len()]);
            }
            (Source::Object(region), Self::Object(into)) => {
                into.storage.copy_from(into.offset + to, &region.storage, in_storage(region, from))?;
            }
        }
        Ok(())
    }
}

pub(crate) fn fill(target: &Region, rect: &Rect, pattern: &[u8]) -> Result<(), Error> {
    if !rect.extent()[0].is_multiple_of(pattern.len()) {
        return Err(Error::Malformed("a fill's rows are not a whole number of patterns"));
    }
    check_inside(rect, target.size)?;
    rect.runs().for_each(|run| target.storage.fill(in_storage(target, run), pattern));
    Ok(())
}

/// Counts bytes that the host may write directly as defined.
pub(crate) fn expose(target: &Region, rect: &Rect) -> Result<(), Error> {
    check_inside(rect, target.size)?;
    rect.runs().for_each(|run| target.storage.definedness().define(in_storage(target, run)));
    Ok(())
}

fn check_inside(rect: &Rect, size: usize) -> Result<(), Error> {
    if rect.span().end > size { Err(Error::Malformed("a rectangle leaves its memory")) } else { Ok(()) }
}

fn in_storage(region: &Region, range: Range<usize>) -> Range<usize> {
    region.offset + range.start..region.offset + range.end
}

fn row_count(rect: &Rect) -> usize {
    rect.extent()[1] * rect.extent()[2]
}

/// The widest element, of up to 16 bytes, that divides the width and all four pitches.
fn element_bytes(Transfer { source, target, .. }: &Transfer) -> usize {
    let sizes =
        [source.extent()[0], source.row_pitch(), source.slice_pitch(), target.row_pitch(), target.slice_pitch()];
    1 << sizes.into_iter().fold(16, |bits, size| bits | size).trailing_zeros()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::sync::Arc;
    use wavegrind_command::Form;
    use wavegrind_memory::Storage;

    const SIZE: usize = 2048;

    fn transfers() -> impl Strategy<Value = Transfer> {
        let side = || ([0..6usize, 0..3, 0..2], 0..5usize, 0..3usize);
        ([1..17usize, 1..5, 1..4], side(), side()).prop_map(|(extent, source, target)| {
            let [source, target] = [source, target].map(|(origin, row_gap, slice_gap)| {
                let row = extent[0] + row_gap;
                Rect::new(origin, extent, [row, row * (extent[1] + slice_gap)]).unwrap()
            });
            Transfer::new(Form::Rect, source, target)
        })
    }

    /// The offset of a rectangle's `n`th byte.
    fn byte(rect: &Rect, n: usize) -> usize {
        let [width, height, _] = rect.extent();
        let [x, y, z] = rect.origin();
        x + n % width + (y + n / width % height) * rect.row_pitch() + (z + n / width / height) * rect.slice_pitch()
    }

    fn ramp() -> Vec<u8> {
        (0..SIZE).map(|n| (n % 251) as u8 + 1).collect()
    }

    /// A sub-buffer with these bytes.
    fn object(bytes: &[u8]) -> Region {
        let storage = Storage::new(SIZE + 256, 0, false).unwrap();
        storage.write(256, bytes);
        Region { offset: 256, size: SIZE, ..Region::whole(Arc::new(storage)) }
    }

    /// What a write, a read and a copy of the ramp each leave in bytes that were 255.
    fn results(transfer: &Transfer, steps: Steps) -> [Vec<u8>; 3] {
        let written = object(&[255; SIZE]);
        let mut read = vec![255; SIZE];
        let copied = object(&[255; SIZE]);
        carry(Source::Host(&ramp()), Target::Object(&written), transfer, steps).unwrap();
        carry(Source::Object(&object(&ramp())), Target::Host(&mut read), transfer, steps).unwrap();
        carry(Source::Object(&object(&ramp())), Target::Object(&copied), transfer, steps).unwrap();
        [written.storage.to_vec(256..256 + SIZE), read, copied.storage.to_vec(256..256 + SIZE)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_moving_one_byte_at_a_time(transfer in transfers()) {
            let ramp = ramp();
            let mut expected = vec![255; SIZE];
            for n in 0..transfer.source.volume() {
                expected[byte(&transfer.target, n)] = ramp[byte(&transfer.source, n)];
            }
            prop_assert_eq!(results(&transfer, Steps::Exact), [(); 3].map(|()| expected.clone()));
        }

        #[test]
        fn wrong_steps_stay_within_the_span(transfer in transfers()) {
            use Steps::*;
            for steps in [Nothing, Packed, PackedSource, PackedTarget, LongRows(4), EverySecond] {
                for result in results(&transfer, steps) {
                    let span = transfer.target.span();
                    prop_assert!(result[..span.start].iter().chain(&result[span.end..]).all(|&byte| byte == 255));
                }
            }
        }

        #[test]
        fn scrambling_spoils_every_transfer_of_several_rows(transfer in transfers()) {
            prop_assume!(row_count(&transfer.source) > 1);
            prop_assert_ne!(results(&transfer, Steps::EverySecond), results(&transfer, Steps::Exact));
        }
    }
}
