//! Images, between the API's terms and a command's.

use opencl_sys::*;
use wavegrind_arguments::image::{format_codes, kind, object_type, plain_description, size};
use wavegrind_command::Rect;
use wavegrind_image::{Format, ImageKind, ImageLayout};

/// `pitches` are the API's, and `buffer` may be NULL.
pub fn describe(layout: &ImageLayout, pitches: [usize; 2], buffer: cl_mem) -> (cl_image_format, cl_image_desc) {
    let description = cl_image_desc {
        image_array_size: layout.size[layout.dimensions().min(2)],
        buffer,
        ..plain_description(object_type(layout.kind), layout.size, pitches)
    };
    (format_codes(layout.format), description)
}

/// A tight layout, unless the image is of a kind that the emulator lacks.
pub fn layout(format: cl_image_format, description: &cl_image_desc) -> Option<ImageLayout> {
    let format = Format::from_cl(format.image_channel_order, format.image_channel_data_type).ok()?;
    let kind = kind(description.image_type)?;
    Some(ImageLayout::tight(kind, format, size(kind, description)))
}

/// The API's origin and region for some of an image's bytes.
pub fn area(layout: &ImageLayout, rect: &Rect) -> [[usize; 3]; 2] {
    [rect.origin(), rect.extent()].map(|[x, y, z]| [x / layout.format.bytes(), y, z])
}

/// The API's row and slice pitch for the host's side of a transfer. A 1D array's rows are its slices.
pub fn host_pitches(layout: &ImageLayout, host: &Rect) -> [usize; 2] {
    match layout.kind {
        ImageKind::D1Array => [host.row_pitch(); 2],
        ImageKind::D2Array | ImageKind::D3 => [host.row_pitch(), host.slice_pitch()],
        _ => [host.row_pitch(), 0],
    }
}
