//! Where an image's texels lie in its memory.

use crate::Format;
use wavegrind_ir::{ImageKind, ImageQuery};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    pub kind: ImageKind,
    pub format: Format,
    /// As the API's `region` has it: an array's layers follow its last real axis, and unused axes are 1. None is 0.
    pub size: [usize; 3],
    /// Bytes from one row to the next.
    pub row_pitch: usize,
    /// Bytes from one slice or layer to the next, in a 1D array too.
    pub slice_pitch: usize,
}

impl ImageLayout {
    /// A layout with no padding.
    pub fn tight(kind: ImageKind, format: Format, size: [usize; 3]) -> Self {
        let row_pitch = size[0] * format.bytes();
        let rows = if kind == ImageKind::D1Array { 1 } else { size[1] };
        Self { kind, format, size, row_pitch, slice_pitch: row_pitch * rows }
    }

    /// How many axes are filtered and addressed: an array's layers are not.
    #[inline]
    pub fn dimensions(&self) -> usize {
        match self.kind {
            ImageKind::D1 | ImageKind::D1Array | ImageKind::D1Buffer => 1,
            ImageKind::D2 | ImageKind::D2Array => 2,
            ImageKind::D3 => 3,
        }
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        matches!(self.kind, ImageKind::D1Array | ImageKind::D2Array)
    }

    /// How many axes of `size` are in use.
    #[inline]
    pub fn axes(&self) -> usize {
        self.dimensions() + usize::from(self.is_array())
    }

    /// The bytes between neighbours along each axis of `size`.
    #[inline]
    pub fn strides(&self) -> [usize; 3] {
        let second = if self.kind == ImageKind::D1Array { self.slice_pitch } else { self.row_pitch };
        [self.format.bytes(), second, self.slice_pitch]
    }

    /// The size of its memory, with the padding of the last row or slice.
    pub fn bytes(&self) -> usize {
        let last = self.axes().max(2) - 1;
        self.size[last] * self.strides()[last]
    }

    /// The byte offset of a texel, or `None` if it lies outside. Unused coordinates are 0.
    #[inline]
    pub fn locate(&self, texel: [i32; 3]) -> Option<usize> {
        let strides = self.strides();
        let along = |axis: usize| usize::try_from(texel[axis]).ok().filter(|&index| index < self.size[axis]);
        Some(along(0)? * strides[0] + along(1)? * strides[1] + along(2)? * strides[2])
    }

    /// What a kernel's `get_image_*` returns.
    pub fn query(&self, query: ImageQuery) -> u32 {
        match query {
            ImageQuery::Width => self.size[0] as u32,
            ImageQuery::Height => self.size[1] as u32,
            ImageQuery::Depth => self.size[2] as u32,
            ImageQuery::ArraySize => self.size[self.dimensions().min(2)] as u32,
            ImageQuery::ChannelDataType => self.format.data_type as u32,
            ImageQuery::ChannelOrder => self.format.order as u32,
        }
    }
}
