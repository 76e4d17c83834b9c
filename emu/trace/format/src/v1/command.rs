//! Commands, as version 1 stores them.

use super::Stores;
use crate::wire::Decoded;
use std::sync::Arc;
use wavegrind_command as live;
use wavegrind_image as image;

type DeviceId = usize;
pub type MemoryId = u64;
type ProgramId = u64;
type QueueId = u64;

record! {
    struct Allocation for live::Allocation {
        memory: MemoryId,
        devices: Vec<DeviceId>,
        size: usize,
        access: Access,
        residence: Residence,
        image: Option<ImageLayout>,
        contents: Option<Transfer>,
    }
    struct View for live::View {
        memory: MemoryId,
        parent: MemoryId,
        offset: usize,
        size: usize,
        access: Access,
        image: Option<ImageLayout>,
    }
    struct Transfer for live::Transfer { form: Form, source: Rect, target: Rect, host: HostMemory }
    struct HostMemory for live::HostMemory { misalignment: u8, pinned: bool }
    struct Mapping for live::Mapping { memory: MemoryId, rect: Rect, reads: bool, writes: bool }
    struct Grid for live::Grid {
        dimensions: u32,
        offset: [u64; 3],
        global: [u64; 3],
        local: [u32; 3],
        local_was_chosen: bool,
    }
    struct Launch for live::Launch {
        program: ProgramId,
        kernel: String,
        grid: Grid,
        arguments: Vec<Argument>,
        indirect: Vec<MemoryId>,
    }
    struct Recipe for live::Recipe { sources: Vec<Source>, files: Vec<(String, Vec<u8>)> }
    struct Source for live::Source { name: String, text: Vec<u8>, options: String, headers: Vec<(String, Vec<u8>)> }
    struct Rect { origin: [usize; 3], extent: [usize; 3], row_pitch: usize, slice_pitch: usize }
    struct ImageLayout {
        kind: ImageKind,
        channel_order: u32,
        channel_type: u32,
        size: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
    }
}

choice! {
    enum Command for live::Command {
        0 => Allocate(allocation: Allocation),
        1 => View(view: View),
        2 => Free(memory: MemoryId),
        3 => Build { program: ProgramId, device: DeviceId, recipe: Recipe },
        4 => Unload(program: ProgramId),
        5 => Run { device: DeviceId, queue: QueueId, work: Work },
    }
    enum Work for live::Work {
        0 => Write { target: MemoryId, transfer: Transfer },
        1 => Read { source: MemoryId, transfer: Transfer },
        2 => Copy { source: MemoryId, target: MemoryId, transfer: Transfer },
        3 => Fill { target: MemoryId, rect: Rect, pattern: Vec<u8>, color: Option<[u32; 4]> },
        4 => Map(mapping: Mapping),
        5 => Unmap(mapping: Mapping),
        6 => Migrate { memories: Vec<MemoryId>, to_host: bool },
        7 => Launch(launch: Launch),
        8 => Discard { memories: Vec<MemoryId>, to_host: bool },
    }
    enum Argument for live::Argument {
        0 => Bytes(bytes: Vec<u8>),
        1 => Memory { memory: MemoryId, offset: usize },
        2 => Null,
        3 => Local(size: u64),
        4 => Sampler(bits: u32),
        5 => Stray(address: u64),
    }
    enum Access for live::Access { 0 => ReadWrite, 1 => ReadOnly, 2 => WriteOnly }
    enum Residence for live::Residence {
        0 => Device,
        1 => Pinned,
        2 => Host { page_offset: usize },
        3 => Shared { fine_grain: bool },
        4 => DevicePointer,
    }
    enum Form for live::Form { 0 => Linear, 1 => Rect, 2 => Image, 3 => Svm }
    enum ImageKind for image::ImageKind { 0 => D1, 1 => D1Array, 2 => D1Buffer, 3 => D2, 4 => D2Array, 5 => D3 }
}

macro_rules! stored_as_its_number {
    ($($id:ident),*) => {$(
        impl Stores<live::$id> for $id {
            fn freeze(id: &live::$id) -> Self {
                id.0
            }

            fn thaw(self) -> Decoded<live::$id> {
                Ok(live::$id(self))
            }
        }
    )*};
}

stored_as_its_number!(DeviceId, MemoryId, ProgramId, QueueId);

impl Stores<Arc<live::Recipe>> for Recipe {
    fn freeze(recipe: &Arc<live::Recipe>) -> Self {
        Self::freeze(&**recipe)
    }

    fn thaw(self) -> Decoded<Arc<live::Recipe>> {
        self.thaw().map(Arc::new)
    }
}

impl Stores<live::Rect> for Rect {
    fn freeze(rect: &live::Rect) -> Self {
        Self {
            origin: rect.origin(),
            extent: rect.extent(),
            row_pitch: rect.row_pitch(),
            slice_pitch: rect.slice_pitch(),
        }
    }

    fn thaw(self) -> Decoded<live::Rect> {
        let pitches = [self.row_pitch, self.slice_pitch];
        live::Rect::new(self.origin, self.extent, pitches).map_err(|_| "a rectangle is impossible")
    }
}

impl Stores<image::ImageLayout> for ImageLayout {
    fn freeze(layout: &image::ImageLayout) -> Self {
        let image::ImageLayout { kind, format, size, row_pitch, slice_pitch } = *layout;
        Self {
            kind: Stores::freeze(&kind),
            channel_order: format.order() as u32,
            channel_type: format.data_type() as u32,
            size,
            row_pitch,
            slice_pitch,
        }
    }

    fn thaw(self) -> Decoded<image::ImageLayout> {
        let Self { kind, channel_order, channel_type, size, row_pitch, slice_pitch } = self;
        let format =
            image::Format::from_cl(channel_order, channel_type).map_err(|_| "an image has an unknown format")?;
        let layout = image::ImageLayout { kind: kind.thaw()?, format, size, row_pitch, slice_pitch };
        is_possible(&layout).then_some(layout).ok_or("an image's layout is impossible")
    }
}

/// Whether every texel lies within `bytes()`, and no arithmetic on the layout overflows.
fn is_possible(layout: &image::ImageLayout) -> bool {
    const MAX_BYTES: u128 = 1 << 48;
    let strides = layout.strides();
    let along = |axis: usize, count: usize| count as u128 * strides[axis] as u128;
    let is_sane = |axis: usize| (1..1 << 31).contains(&layout.size[axis]) && along(axis, layout.size[axis]) < MAX_BYTES;
    let last = || (0..3).map(|axis| along(axis, layout.size[axis] - 1)).sum::<u128>();
    (0..3).all(is_sane) && last() + layout.format.bytes() as u128 <= layout.bytes() as u128
}
