//! Images and samplers, between the API's terms and a command's.

use opencl_sys::*;
use wavegrind_command::Rect;
use wavegrind_image::{Format, ImageKind, ImageLayout, sampler};

const KINDS: [(ImageKind, cl_mem_object_type); 6] = [
    (ImageKind::D1, CL_MEM_OBJECT_IMAGE1D),
    (ImageKind::D1Array, CL_MEM_OBJECT_IMAGE1D_ARRAY),
    (ImageKind::D1Buffer, CL_MEM_OBJECT_IMAGE1D_BUFFER),
    (ImageKind::D2, CL_MEM_OBJECT_IMAGE2D),
    (ImageKind::D2Array, CL_MEM_OBJECT_IMAGE2D_ARRAY),
    (ImageKind::D3, CL_MEM_OBJECT_IMAGE3D),
];

/// Each of a sampler's properties, with the bits that a kernel sees for each of its values.
pub const SAMPLER_MODES: [(cl_sampler_info, &[(u32, u32)]); 3] = [
    (CL_SAMPLER_NORMALIZED_COORDS, &[(CL_FALSE, 0), (CL_TRUE, sampler::NORMALIZED_COORDS)]),
    (
        CL_SAMPLER_ADDRESSING_MODE,
        &[
            (CL_ADDRESS_NONE, sampler::ADDRESS_NONE),
            (CL_ADDRESS_CLAMP_TO_EDGE, sampler::ADDRESS_CLAMP_TO_EDGE),
            (CL_ADDRESS_CLAMP, sampler::ADDRESS_CLAMP),
            (CL_ADDRESS_REPEAT, sampler::ADDRESS_REPEAT),
            (CL_ADDRESS_MIRRORED_REPEAT, sampler::ADDRESS_MIRRORED_REPEAT),
        ],
    ),
    (
        CL_SAMPLER_FILTER_MODE,
        &[(CL_FILTER_NEAREST, sampler::FILTER_NEAREST), (CL_FILTER_LINEAR, sampler::FILTER_LINEAR)],
    ),
];

/// The arguments of `clCreateSampler`.
pub fn sampler_modes(bits: u32) -> [u32; 3] {
    SAMPLER_MODES.map(|(_, values)| {
        let mask = values.iter().fold(0, |mask, (_, own)| mask | own);
        values.iter().find(|(_, own)| *own == bits & mask).unwrap_or(&values[0]).0
    })
}

/// `pitches` are the API's, and `buffer` may be NULL.
pub fn describe(layout: &ImageLayout, pitches: [usize; 2], buffer: cl_mem) -> (cl_image_format, cl_image_desc) {
    let format = cl_image_format {
        image_channel_order: layout.format.order() as u32,
        image_channel_data_type: layout.format.data_type() as u32,
    };
    let description = cl_image_desc {
        image_type: KINDS.iter().find(|(kind, _)| *kind == layout.kind).map_or(0, |(_, code)| *code),
        image_width: layout.size[0],
        image_height: layout.size[1],
        image_depth: layout.size[2],
        image_array_size: layout.size[layout.dimensions().min(2)],
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer,
    };
    (format, description)
}

/// A tight layout, unless the image is of a kind that the emulator lacks.
pub fn layout(format: cl_image_format, description: &cl_image_desc) -> Option<ImageLayout> {
    let format = Format::from_cl(format.image_channel_order, format.image_channel_data_type).ok()?;
    let (kind, _) = KINDS.into_iter().find(|(_, code)| *code == description.image_type)?;
    let &cl_image_desc { image_width: width, image_height: height, image_array_size: layers, .. } = description;
    let size = match kind {
        ImageKind::D1 | ImageKind::D1Buffer => [width, 1, 1],
        ImageKind::D1Array => [width, layers, 1],
        ImageKind::D2 => [width, height, 1],
        ImageKind::D2Array => [width, height, layers],
        ImageKind::D3 => [width, height, description.image_depth],
    };
    Some(ImageLayout::tight(kind, format, size))
}

/// The API's origin and region for some of an image's bytes.
pub fn area(layout: &ImageLayout, rect: &Rect) -> [[usize; 3]; 2] {
    [rect.origin(), rect.extent()].map(|[x, y, z]| [x / layout.format.bytes(), y, z])
}

/// The image's bytes for the API's origin and region.
pub fn rect(layout: &ImageLayout, origin: [usize; 3], region: [usize; 3]) -> Option<Rect> {
    let [texel, row, slice] = layout.strides();
    let in_bytes = |[x, y, z]: [usize; 3]| Some([x.checked_mul(texel)?, y, z]);
    Rect::new(in_bytes(origin)?, in_bytes(region)?, [row, if layout.size[2] > 1 { slice } else { 0 }]).ok()
}

/// The API's row and slice pitch for the host's side of a transfer. A 1D array's rows are its slices.
pub fn host_pitches(layout: &ImageLayout, host: &Rect) -> [usize; 2] {
    match layout.kind {
        ImageKind::D1Array => [host.row_pitch(); 2],
        ImageKind::D2Array | ImageKind::D3 => [host.row_pitch(), host.slice_pitch()],
        _ => [host.row_pitch(), 0],
    }
}

/// The host's side of a transfer of `inside`, for the API's pitches.
pub fn host_rect(layout: &ImageLayout, inside: &Rect, [row, slice]: [usize; 2]) -> Option<Rect> {
    let pitches = if layout.kind == ImageKind::D1Array { [row.max(slice), 0] } else { [row, slice] };
    Rect::new([0; 3], inside.extent(), pitches).ok()
}
