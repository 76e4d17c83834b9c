//! Commands, as version 1 stores them.

use super::{Decoded, Wire};
use wavegrind_command::*;
use wavegrind_image::{Format, ImageKind, ImageLayout};

record! {
    DeviceId { 0 }
    MemoryId { 0 }
    ProgramId { 0 }
    QueueId { 0 }
    Allocation { memory, devices, size, access, residence, image, contents }
    View { memory, parent, offset, size, access, image }
    Transfer { form, source, target, host }
    HostMemory { misalignment, pinned }
    Mapping { memory, rect, reads, writes }
    Grid { dimensions, offset, global, local, local_was_chosen }
    Launch { program, kernel, grid, arguments, indirect }
    Recipe { sources, files }
    Source { name, text, options, headers }
}

choice!(Command {
    0 => Allocate(allocation),
    1 => View(view),
    2 => Free(memory),
    3 => Build { program, device, recipe },
    4 => Unload(program),
    5 => Run { device, queue, work },
});

choice!(Work {
    0 => Write { target, transfer },
    1 => Read { source, transfer },
    2 => Copy { source, target, transfer },
    3 => Fill { target, rect, pattern, color },
    4 => Map(mapping),
    5 => Unmap(mapping),
    6 => Migrate { memories, to_host },
    7 => Launch(launch),
});

choice!(Argument { 0 => Bytes(bytes), 1 => Memory { memory, offset }, 2 => Null, 3 => Local(size), 4 => Sampler(bits) });
choice!(Access { 0 => ReadWrite, 1 => ReadOnly, 2 => WriteOnly });
choice!(Residence { 0 => Device, 1 => Pinned, 2 => Host { page_offset }, 3 => Shared { fine_grain } });
choice!(Form { 0 => Linear, 1 => Rect, 2 => Image, 3 => Svm });
choice!(ImageKind { 0 => D1, 1 => D1Array, 2 => D1Buffer, 3 => D2, 4 => D2Array, 5 => D3 });

impl Wire for Rect {
    fn put(&self, out: &mut Vec<u8>) {
        ([self.origin(), self.extent()], [self.row_pitch(), self.slice_pitch()]).put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        let ([origin, extent], pitches) = Wire::take(input)?;
        Self::new(origin, extent, pitches).map_err(|_| "a rectangle is impossible")
    }
}

impl Wire for ImageLayout {
    fn put(&self, out: &mut Vec<u8>) {
        let format = [self.format.order() as u32, self.format.data_type() as u32];
        ((self.kind, format), (self.size, [self.row_pitch, self.slice_pitch])).put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        let ((kind, [order, data_type]), (size, [row_pitch, slice_pitch])) = Wire::take(input)?;
        let format = Format::from_cl(order, data_type).map_err(|_| "an image has an unknown format")?;
        let layout = Self { kind, format, size, row_pitch, slice_pitch };
        is_possible(&layout).then_some(layout).ok_or("an image's layout is impossible")
    }
}

/// Whether every texel lies within `bytes()`, and no arithmetic on the layout overflows.
fn is_possible(layout: &ImageLayout) -> bool {
    const MAX_BYTES: u128 = 1 << 48;
    let strides = layout.strides();
    let along = |axis: usize, count: usize| count as u128 * strides[axis] as u128;
    let is_sane = |axis: usize| (1..1 << 31).contains(&layout.size[axis]) && along(axis, layout.size[axis]) < MAX_BYTES;
    let last = || (0..3).map(|axis| along(axis, layout.size[axis] - 1)).sum::<u128>();
    (0..3).all(is_sane) && last() + layout.format.bytes() as u128 <= layout.bytes() as u128
}
