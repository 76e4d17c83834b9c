//! One level of a texture, or of a cube map's face.
#![allow(unsafe_code)]

use crate::formats::PixelFormat;
use crate::gl::Binding;
use crate::pixel_store::{PACK, UNPACK};
use crate::{Buffer, Error, Gl, Result};
use std::ops::{Range, RangeInclusive};
use wavegrind_image::{ImageKind, ImageLayout};

pub(crate) const TEXTURE_2D: Binding = Binding { target: 0x0DE1, query: 0x8069 };
const RECTANGLE: Binding = Binding { target: 0x84F5, query: 0x84F6 };
const CUBE_MAP: Binding = Binding { target: 0x8513, query: 0x8514 };
const CUBE_FACES: RangeInclusive<u32> = 0x8515..=0x851A;

const TARGETS: [(Binding, ImageKind); 7] = [
    (TEXTURE_2D, ImageKind::D2),
    (RECTANGLE, ImageKind::D2),
    (Binding { target: 0x0DE0, query: 0x8068 }, ImageKind::D1),
    (Binding { target: 0x8C18, query: 0x8C1C }, ImageKind::D1Array),
    (Binding { target: 0x8C2A, query: 0x8C2C }, ImageKind::D1Buffer),
    (Binding { target: 0x8C1A, query: 0x8C1D }, ImageKind::D2Array),
    (Binding { target: 0x806F, query: 0x806A }, ImageKind::D3),
];

const READ_FRAMEBUFFER: Binding = Binding { target: 0x8CA8, query: 0x8CAA };

const GL_MAX_TEXTURE_SIZE: u32 = 0x0D33;
const GL_MAX_3D_TEXTURE_SIZE: u32 = 0x8073;
/// The width, the height and the depth.
const SIZES: [u32; 3] = [0x1000, 0x1001, 0x8071];
const GL_TEXTURE_INTERNAL_FORMAT: u32 = 0x1003;
const GL_TEXTURE_RED_SIZE: u32 = 0x805C;
const GL_TEXTURE_BUFFER_DATA_STORE_BINDING: u32 = 0x8C2D;
const GL_TEXTURE_BUFFER_OFFSET: u32 = 0x919D;
const GL_COLOR_ATTACHMENT0: u32 = 0x8CE0;
const GL_FRAMEBUFFER_COMPLETE: u32 = 0x8CD5;
const GL_IMPLEMENTATION_COLOR_READ_TYPE: u32 = 0x8B9A;
const GL_IMPLEMENTATION_COLOR_READ_FORMAT: u32 = 0x8B9B;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    pub name: u32,
    pub target: u32,
    pub level: i32,
    kind: ImageKind,
    size: [i32; 3],
    pixels: PixelFormat,
}

fn binding_of(gl: &Gl, target: u32) -> Result<(Binding, ImageKind)> {
    let unsupported = |why| Error::Target(format!("the texture target {target:#x} is not supported{why}"));
    if CUBE_FACES.contains(&target) {
        return Ok((CUBE_MAP, ImageKind::D2));
    }
    if gl.is_es && target != TEXTURE_2D.target {
        return Err(unsupported(" in OpenGL ES: only GL_TEXTURE_2D and the faces of a cube map are"));
    }
    let found = TARGETS.into_iter().find(|(binding, _)| binding.target == target).ok_or_else(|| unsupported(""))?;
    if found.1 == ImageKind::D1Buffer {
        gl.require_4_3("a buffer texture")?;
    }
    Ok(found)
}

/// Binds a texture, until the result is dropped.
fn bind(gl: &Gl, target: u32, name: u32) -> Result<impl Sized + use<>> {
    let (binding, _) = binding_of(gl, target)?;
    if (gl.IsTexture)(name) == 0 {
        return Err(Error::Object(format!("OpenGL texture {name} does not exist, or has never been bound")));
    }
    let bound = gl.bind(gl.BindTexture, binding, name);
    if gl.integer(binding.query) as u32 != name {
        // Only trying can tell, and the program must not see the error that this has caused.
        (gl.GetError)();
        return Err(Error::Object(format!("OpenGL texture {name} was made for another target than {target:#x}")));
    }
    Ok(bound)
}

fn last_level(gl: &Gl, target: u32, kind: ImageKind) -> u32 {
    match kind {
        _ if target == RECTANGLE.target => 0,
        ImageKind::D1Buffer => 0,
        ImageKind::D3 => gl.integer(GL_MAX_3D_TEXTURE_SIZE).max(1).ilog2(),
        _ => gl.integer(GL_MAX_TEXTURE_SIZE).max(1).ilog2(),
    }
}

/// Of the texture that is bound.
fn level_parameter(gl: &Gl, target: u32, level: i32, name: u32) -> i32 {
    let mut value = 0;
    (gl.GetTexLevelParameteriv)(target, level, name, &mut value);
    value
}

impl Texture {
    pub fn find(gl: &Gl, target: u32, level: i32, name: u32) -> Result<Self> {
        let (_, kind) = binding_of(gl, target)?;
        let _bound = bind(gl, target, name)?;
        let no_level = || Error::Level(format!("OpenGL texture {name} has no level {level}"));
        if !(0..=last_level(gl, target, kind) as i32).contains(&level) {
            return Err(no_level());
        }
        let parameter = |name| level_parameter(gl, target, level, name);
        let size = SIZES.map(parameter);
        if size.into_iter().any(|side| side <= 0) {
            let no_storage = Error::Object(format!("OpenGL texture {name} has no storage yet"));
            return Err(if level == 0 { no_storage } else { no_level() });
        }
        let pixels = PixelFormat::of(parameter(GL_TEXTURE_INTERNAL_FORMAT) as u32, parameter(GL_TEXTURE_RED_SIZE))?;
        Ok(Self { name, target, level, kind, size, pixels })
    }

    pub fn layout(&self) -> ImageLayout {
        ImageLayout::tight(self.kind, self.pixels.image, self.size.map(|side| side as usize))
    }

    pub(crate) fn read(&self, gl: &Gl) -> Result<Vec<u8>> {
        let _bound = self.bind_unchanged(gl)?;
        if let Some((buffer, texels)) = self.buffer(gl)? {
            return Ok(buffer.read(gl)?[texels].into());
        }
        let _packed = PACK.pack_tightly(gl);
        let PixelFormat { format, pixel_type, .. } = self.pixels;
        let mut bytes = vec![0; self.layout().bytes()];
        if gl.is_es {
            let _attached = self.attach_for_reading(gl)?;
            let [width, height, _] = self.size;
            // SAFETY: there is room for the level's packed rows.
            unsafe { (gl.ReadPixels)(0, 0, width, height, format, pixel_type, bytes.as_mut_ptr()) };
        } else {
            // SAFETY: as above, since the level still has its size.
            unsafe { (gl.GetTexImage)(self.target, self.level, format, pixel_type, bytes.as_mut_ptr()) };
        }
        Ok(bytes)
    }

    pub(crate) fn write(&self, gl: &Gl, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.layout().bytes());
        let _bound = self.bind_unchanged(gl)?;
        if let Some((buffer, texels)) = self.buffer(gl)? {
            let mut whole = buffer.read(gl)?;
            whole[texels].copy_from_slice(bytes);
            return buffer.write(gl, &whole);
        }
        let _packed = UNPACK.pack_tightly(gl);
        let Self { target, level, size: [width, height, depth], .. } = *self;
        let PixelFormat { format, pixel_type, .. } = self.pixels;
        let start = bytes.as_ptr();
        // SAFETY: the slice holds the level's packed rows.
        unsafe {
            match self.kind {
                ImageKind::D1 | ImageKind::D1Buffer => {
                    (gl.TexSubImage1D)(target, level, 0, width, format, pixel_type, start)
                }
                ImageKind::D2 | ImageKind::D1Array => {
                    (gl.TexSubImage2D)(target, level, 0, 0, width, height, format, pixel_type, start)
                }
                ImageKind::D3 | ImageKind::D2Array => {
                    (gl.TexSubImage3D)(target, level, 0, 0, 0, width, height, depth, format, pixel_type, start)
                }
            }
        }
        Ok(())
    }

    fn bind_unchanged(&self, gl: &Gl) -> Result<impl Sized + use<>> {
        if Self::find(gl, self.target, self.level, self.name)? != *self {
            let message =
                format!("OpenGL texture {} has had its size or format changed since it was shared", self.name);
            return Err(Error::Object(message));
        }
        bind(gl, self.target, self.name)
    }

    /// For a buffer texture that is bound: its buffer, and where the texels lie in that.
    fn buffer(&self, gl: &Gl) -> Result<Option<(Buffer, Range<usize>)>> {
        if self.kind != ImageKind::D1Buffer {
            return Ok(None);
        }
        let parameter = |name| level_parameter(gl, self.target, 0, name) as u32;
        let buffer = Buffer::find(gl, parameter(GL_TEXTURE_BUFFER_DATA_STORE_BINDING))?;
        let start = parameter(GL_TEXTURE_BUFFER_OFFSET) as usize;
        let texels = start..start + self.layout().bytes();
        if texels.end > buffer.size() {
            return Err(Error::Object(format!("OpenGL texture {} passes the end of its buffer", self.name)));
        }
        Ok(Some((buffer, texels)))
    }

    /// OpenGL ES can read a texture only through a framebuffer.
    fn attach_for_reading(&self, gl: &Gl) -> Result<impl Sized + use<>> {
        let framebuffer = Gl::temporary(gl.GenFramebuffers, gl.DeleteFramebuffers);
        let bound = gl.bind(gl.BindFramebuffer, READ_FRAMEBUFFER, *framebuffer);
        (gl.FramebufferTexture2D)(READ_FRAMEBUFFER.target, GL_COLOR_ATTACHMENT0, self.target, self.name, self.level);
        let is_drivers_choice = || {
            gl.integer(GL_IMPLEMENTATION_COLOR_READ_FORMAT) as u32 == self.pixels.format
                && gl.integer(GL_IMPLEMENTATION_COLOR_READ_TYPE) as u32 == self.pixels.pixel_type
        };
        let is_complete = (gl.CheckFramebufferStatus)(READ_FRAMEBUFFER.target) == GL_FRAMEBUFFER_COMPLETE;
        if !is_complete || !(self.pixels.is_always_readable() || is_drivers_choice()) {
            let internal = self.pixels.internal;
            let message =
                format!("the internal format {internal:#x} is not supported, as OpenGL ES cannot read it back");
            return Err(Error::Format(message));
        }
        Ok((bound, framebuffer))
    }
}
