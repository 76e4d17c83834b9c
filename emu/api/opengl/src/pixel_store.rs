//! The state that says where the pixels of a transfer lie in memory.

use crate::Gl;
use crate::gl::Binding;

pub struct PixelStore {
    buffer: Binding,
    alignment: u32,
    /// The row length, and the rows and pixels to skip.
    rows: [u32; 3],
    /// The swapping of bytes, the height of a slice, and the slices to skip. Our transfers in OpenGL ES have none.
    desktop_only: [u32; 3],
}

pub const PACK: PixelStore = PixelStore {
    buffer: Binding { target: 0x88EB, query: 0x88ED },
    alignment: 0x0D05,
    rows: [0x0D02, 0x0D03, 0x0D04],
    desktop_only: [0x0D00, 0x806C, 0x806B],
};

pub const UNPACK: PixelStore = PixelStore {
    buffer: Binding { target: 0x88EC, query: 0x88EF },
    alignment: 0x0CF5,
    rows: [0x0CF2, 0x0CF3, 0x0CF4],
    desktop_only: [0x0CF0, 0x806E, 0x806D],
};

impl PixelStore {
    /// Has transfers use packed rows in the host's memory, until the result is dropped.
    #[must_use]
    pub fn pack_tightly(&self, gl: &Gl) -> impl Sized + use<> {
        let reset = |name| gl.pixel_store(name, 0);
        (
            gl.bind(gl.BindBuffer, self.buffer, 0),
            gl.pixel_store(self.alignment, 1),
            self.rows.map(reset),
            (!gl.is_es).then(|| self.desktop_only.map(reset)),
        )
    }
}
