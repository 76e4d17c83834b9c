//! Making images, and describing them.

use super::{Backing, Flags, Memory, MemoryRequest, Validated};
use crate::{Call, Context, Handle, Info, Result, info};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::MemFlags;
use wavegrind_arguments::image::{format_codes, has_slices, kind, size, whole_rect};
use wavegrind_command::{Form, Transfer};
use wavegrind_image::{Format, FormatError, ImageKind, ImageLayout};

/// In texels.
pub mod image_limits {
    pub const SIDE_2D: usize = 16384;
    pub const SIDE_3D: usize = 2048;
    pub const LAYERS: usize = 2048;
    pub const BUFFER_TEXELS: usize = 1 << 27;
    /// For the rows of a 2D image made from a buffer.
    pub const ALIGNMENT: usize = 256;
}

pub fn image_formats(
    context: &Context,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
) -> Result<Vec<cl_image_format>> {
    let access = Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    ensure!(kind(object_type).is_some(), CL_INVALID_VALUE, "{object_type:#x} is not an image type");
    // Kernels can write sRGB only with an extension that the devices lack.
    let is_offered = |format: &Format| !format.order().is_srgb() || access.has(MemFlags::READ_ONLY);
    let formats = Format::all().filter(|format| context.check_images().is_ok() && is_offered(format));
    Ok(formats.map(format_codes).collect())
}

fn parse_format(format: cl_image_format) -> Result<Format> {
    let order = format.image_channel_order;
    let data_type = format.image_channel_data_type;
    Format::from_cl(order, data_type).map_err(|error| match error {
        FormatError::Invalid => error!(
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the channel order {order:#x} and the data type {data_type:#x} do not make an image format"
        ),
        FormatError::Unsupported => error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "the format is not supported").expected(),
    })
}

fn tight_layout(description: &cl_image_desc, format: Format) -> Result<ImageLayout> {
    use image_limits::*;
    let object_type = description.image_type;
    let kind = kind(object_type)
        .ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{object_type:#x} is not an image type"))?;
    let is_plain = description.num_mip_levels == 0 && description.num_samples == 0;
    ensure!(is_plain, CL_INVALID_IMAGE_DESCRIPTOR, "num_mip_levels and num_samples must be 0");
    let size = size(kind, description);
    let limit = match kind {
        ImageKind::D1 => [SIDE_2D, 1, 1],
        ImageKind::D1Buffer => [BUFFER_TEXELS, 1, 1],
        ImageKind::D1Array => [SIDE_2D, LAYERS, 1],
        ImageKind::D2 => [SIDE_2D, SIDE_2D, 1],
        ImageKind::D2Array => [SIDE_2D, SIDE_2D, LAYERS],
        ImageKind::D3 => [SIDE_3D; 3],
    };
    ensure!(
        (0..3).all(|axis| (1..=limit[axis]).contains(&size[axis])),
        CL_INVALID_IMAGE_SIZE,
        "the size of the {} is {size:?}, and must be from [1, 1, 1] to {limit:?}",
        kind.type_name()
    );
    Ok(ImageLayout::tight(kind, format, size))
}

/// The layout in the host's memory or in the buffer.
fn pitched_layout(tight: ImageLayout, pitches: [usize; 2]) -> Result<ImageLayout> {
    /// Keeps the image's size from overflowing.
    const MAX_PITCH: usize = 1 << 48;
    let pitch = |given: usize, least: usize, unit: usize, name: &str| {
        let pitch = if given == 0 { least } else { given };
        ensure!(
            (least..MAX_PITCH).contains(&pitch) && pitch.is_multiple_of(unit),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the {name} pitch is {pitch}, and must be a multiple of {unit} that is at least {least}"
        );
        Ok(pitch)
    };
    let row_pitch = pitch(pitches[0], tight.row_pitch, tight.format.bytes(), "row")?;
    let rows = tight.slice_pitch / tight.row_pitch;
    let given = if has_slices(tight.kind) { pitches[1] } else { 0 };
    Ok(ImageLayout { row_pitch, slice_pitch: pitch(given, row_pitch * rows, row_pitch, "slice")?, ..tight })
}

impl Memory {
    pub fn image(
        call: &Call,
        request: MemoryRequest,
        format: cl_image_format,
        description: cl_image_desc,
    ) -> Result<Arc<Self>> {
        let flags = request.check()?;
        ensure!(!flags.is_on_bus(), CL_INVALID_VALUE, "only a buffer can be bus-addressable or external");
        request.context.check_images()?;
        let tight = tight_layout(&description, parse_format(format)?)?;
        let pitches = [description.image_row_pitch, description.image_slice_pitch];
        let pitched = pitched_layout(tight, pitches)?;
        let validated = if description.buffer.is_null() && tight.kind != ImageKind::D1Buffer {
            ensure!(
                !request.host.is_null() || pitches == [0, 0],
                CL_INVALID_IMAGE_DESCRIPTOR,
                "the pitches are {pitches:?}, and must be 0 when host_ptr is NULL"
            );
            validate_own(flags, tight, pitched, request.context.max_allocation())?
        } else {
            let buffer = Handle::<Self>::from_address(description.buffer.addr()).get();
            let buffer =
                buffer.map_err(|error| error.within(error!(CL_INVALID_IMAGE_DESCRIPTOR, "the image's buffer")));
            validate_in_buffer(&request, buffer?, pitched)?
        };
        request.create(call, validated)
    }

    pub fn image_info(&self, name: cl_image_info) -> Result<Info> {
        let layout = self.layout()?;
        let along = |axis: usize| if axis < layout.dimensions() { layout.size[axis] } else { 0 };
        Ok(match name {
            CL_IMAGE_FORMAT => [layout.format.order() as u32, layout.format.data_type() as u32].into_iter().collect(),
            CL_IMAGE_ELEMENT_SIZE => layout.format.bytes().into(),
            CL_IMAGE_ROW_PITCH => layout.row_pitch.into(),
            CL_IMAGE_SLICE_PITCH => self.slice_pitch().unwrap_or(0).into(),
            CL_IMAGE_WIDTH => along(0).into(),
            CL_IMAGE_HEIGHT => along(1).into(),
            CL_IMAGE_DEPTH => along(2).into(),
            CL_IMAGE_ARRAY_SIZE => if layout.is_array() { layout.size[layout.dimensions()] } else { 0 }.into(),
            CL_IMAGE_BUFFER => self.parent_handle().into(),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
            _ => return Err(info::unknown(name)),
        })
    }

    /// `None` unless it is a 3D image or an array.
    pub fn slice_pitch(&self) -> Option<usize> {
        self.image.filter(|layout| has_slices(layout.kind)).map(|layout| layout.slice_pitch)
    }
}

fn validate_own(flags: Flags, tight: ImageLayout, pitched: ImageLayout, limit: usize) -> Result<Validated> {
    let layout = if flags.has(MemFlags::USE_HOST_PTR) { pitched } else { tight };
    let size = layout.bytes();
    ensure!(size <= limit, CL_INVALID_IMAGE_SIZE, "it takes {size} bytes, and CL_DEVICE_MAX_MEM_ALLOC_SIZE is {limit}");
    let copy = Transfer::new(Form::Image, whole_rect(&pitched)?, whole_rect(&tight)?);
    let contents = flags.has(MemFlags::COPY_HOST_PTR).then_some(copy);
    Ok(Validated { flags, size, image: Some(layout), backing: Backing::Own, contents })
}

fn validate_in_buffer(request: &MemoryRequest, buffer: Arc<Memory>, layout: ImageLayout) -> Result<Validated> {
    request.context.check_same(&buffer.context, "the image and its buffer")?;
    ensure!(buffer.image.is_none(), CL_INVALID_IMAGE_DESCRIPTOR, "an image made from an image is not supported");
    if layout.kind != ImageKind::D1Buffer {
        let name = layout.kind.type_name();
        ensure!(layout.kind == ImageKind::D2, CL_INVALID_IMAGE_DESCRIPTOR, "an {name} cannot be made from a buffer");
        let is_supported =
            request.context.profiles().any(|profile| profile.has_extension("cl_khr_image2d_from_buffer"));
        ensure!(is_supported, CL_INVALID_OPERATION, "no device of the context has cl_khr_image2d_from_buffer");
        let unit = image_limits::ALIGNMENT * layout.format.bytes();
        ensure!(
            layout.row_pitch.is_multiple_of(unit),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the row pitch is {} bytes, and CL_DEVICE_IMAGE_PITCH_ALIGNMENT asks for a multiple of {unit}",
            layout.row_pitch
        );
    }
    let size = layout.bytes();
    ensure!(size <= buffer.size, CL_INVALID_IMAGE_SIZE, "it takes {size} bytes, and its buffer has {}", buffer.size);
    let flags = buffer.flags.inherit(request.flags)?;
    Ok(Validated { flags, size, image: Some(layout), backing: Backing::Parent(buffer, 0), contents: None })
}
