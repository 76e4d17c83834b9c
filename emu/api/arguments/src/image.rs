//! Images' descriptions, and which bytes a box of texels is.

use crate::{In, InvalidValue, Result};
use opencl_sys::*;
use wavegrind_command::{MemoryId, Rect, Work};
use wavegrind_image::{Format, ImageKind, ImageLayout};

const KINDS: [(cl_mem_object_type, ImageKind); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageKind::D1),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::D1Array),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::D1Buffer),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageKind::D3),
];

pub fn kind(object_type: cl_mem_object_type) -> Option<ImageKind> {
    KINDS.iter().find(|(known, _)| *known == object_type).map(|(_, kind)| *kind)
}

pub fn object_type(kind: ImageKind) -> cl_mem_object_type {
    KINDS.iter().find(|(_, known)| *known == kind).map_or(0, |(object_type, _)| *object_type)
}

/// Whether the API has a slice pitch for it.
pub fn has_slices(kind: ImageKind) -> bool {
    matches!(kind, ImageKind::D1Array | ImageKind::D2Array | ImageKind::D3)
}

pub fn format_codes(format: Format) -> cl_image_format {
    cl_image_format { image_channel_order: format.order() as u32, image_channel_data_type: format.data_type() as u32 }
}

/// What the calls of OpenCL 1.1 can describe. The pitches are of rows and of slices.
pub fn plain_description(image_type: cl_mem_object_type, size: [usize; 3], pitches: [usize; 2]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: 0,
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    }
}

/// An image's size in texels, with an array's layers along the first axis that is free.
pub fn size(kind: ImageKind, description: &cl_image_desc) -> [usize; 3] {
    let &cl_image_desc { image_width: width, image_height: height, image_array_size: layers, .. } = description;
    match kind {
        ImageKind::D1 | ImageKind::D1Buffer => [width, 1, 1],
        ImageKind::D1Array => [width, layers, 1],
        ImageKind::D2 => [width, height, 1],
        ImageKind::D2Array => [width, height, layers],
        ImageKind::D3 => [width, height, description.image_depth],
    }
}

/// A box of texels.
#[derive(Clone, Copy)]
pub struct TexelBox {
    origin: [usize; 3],
    region: [usize; 3],
}

impl TexelBox {
    pub fn new(origin: In<[usize; 3]>, region: In<[usize; 3]>) -> Result<Self> {
        Ok(Self { origin: origin.value("an origin")?, region: region.value("region")? })
    }

    /// Its bytes in an image, which it must lie inside.
    pub fn rect(self, layout: &ImageLayout) -> Result<Rect> {
        let Self { origin, region } = self;
        let size = layout.size;
        if !(0..3).all(|axis| origin[axis] <= size[axis] && region[axis] <= size[axis] - origin[axis]) {
            let message = format!("the region {region:?} at {origin:?} leaves the image, whose size is {size:?}");
            return Err(InvalidValue(message));
        }
        let [texel, row_pitch, slice_pitch] = layout.strides();
        let in_bytes = |[x, y, z]: [usize; 3]| [x.saturating_mul(texel), y, z];
        let slice_pitch = if layout.dimensions() > 1 && has_slices(layout.kind) { slice_pitch } else { 0 };
        Ok(Rect::new(in_bytes(origin), in_bytes(region), [row_pitch, slice_pitch])?)
    }
}

/// The bytes of all an image's texels.
pub fn whole_rect(layout: &ImageLayout) -> Result<Rect> {
    TexelBox { origin: [0; 3], region: layout.size }.rect(layout)
}

/// Where the texels of `inside` lie in the host's memory, by the API's row and slice pitch.
pub fn host_rect(kind: ImageKind, inside: &Rect, [row_pitch, slice_pitch]: [usize; 2]) -> Result<Rect> {
    // The layers of a 1D array are the rectangle's rows.
    let is_layered = kind == ImageKind::D1Array && slice_pitch != 0;
    Ok(Rect::new([0; 3], inside.extent(), if is_layered { [slice_pitch, 0] } else { [row_pitch, slice_pitch] })?)
}

/// Where the texels of `inside` lie in a buffer, tightly packed from `offset` on.
pub fn buffer_rect(inside: &Rect, offset: usize) -> Result<Rect> {
    Ok(Rect::new([offset, 0, 0], inside.extent(), [0, 0])?)
}

pub fn fill(target: MemoryId, format: Format, rect: Rect, color: [u32; 4]) -> Work {
    let mut pattern = vec![0; format.bytes()];
    format.pack(color, &mut pattern);
    Work::Fill { target, rect, pattern, color: Some(color) }
}
