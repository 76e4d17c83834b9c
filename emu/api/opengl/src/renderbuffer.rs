//! Renderbuffers. The host cannot write one, so their pixels go through a texture of ours.
#![allow(unsafe_code)]

use crate::formats::PixelFormat;
use crate::gl::Binding;
use crate::pixel_store::UNPACK;
use crate::texture::TEXTURE_2D;
use crate::{Error, Gl, Result, Texture};
use wavegrind_image::{ImageKind, ImageLayout};

const RENDERBUFFER: Binding = Binding { target: 0x8D41, query: 0x8CA7 };

const GL_RENDERBUFFER_WIDTH: u32 = 0x8D42;
const GL_RENDERBUFFER_HEIGHT: u32 = 0x8D43;
const GL_RENDERBUFFER_INTERNAL_FORMAT: u32 = 0x8D44;
const GL_RENDERBUFFER_RED_SIZE: u32 = 0x8D50;
const GL_RENDERBUFFER_SAMPLES: u32 = 0x8CAB;
const FILTERS: [u32; 2] = [0x2800, 0x2801];
const GL_NEAREST: i32 = 0x2600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Renderbuffer {
    pub name: u32,
    width: i32,
    height: i32,
    pixels: PixelFormat,
}

/// One side of a copy.
struct Side {
    name: u32,
    target: u32,
}

impl Renderbuffer {
    pub fn find(gl: &Gl, name: u32) -> Result<Self> {
        gl.require_4_3("a renderbuffer")?;
        if (gl.IsRenderbuffer)(name) == 0 {
            return Err(Error::Object(format!("OpenGL renderbuffer {name} does not exist, or has never been bound")));
        }
        let _bound = gl.bind(gl.BindRenderbuffer, RENDERBUFFER, name);
        let parameter = |name| {
            let mut value = 0;
            (gl.GetRenderbufferParameteriv)(RENDERBUFFER.target, name, &mut value);
            value
        };
        let width = parameter(GL_RENDERBUFFER_WIDTH);
        let height = parameter(GL_RENDERBUFFER_HEIGHT);
        if width <= 0 || height <= 0 {
            return Err(Error::Object(format!("OpenGL renderbuffer {name} has no storage yet")));
        }
        if parameter(GL_RENDERBUFFER_SAMPLES) > 0 {
            return Err(Error::Unsupported("sharing a multisample renderbuffer is not supported".into()));
        }
        let internal = parameter(GL_RENDERBUFFER_INTERNAL_FORMAT) as u32;
        let pixels = PixelFormat::of(internal, parameter(GL_RENDERBUFFER_RED_SIZE))?;
        Ok(Self { name, width, height, pixels })
    }

    pub fn layout(&self) -> ImageLayout {
        ImageLayout::tight(ImageKind::D2, self.pixels.image, [self.width as usize, self.height as usize, 1])
    }

    pub(crate) fn read(&self, gl: &Gl) -> Result<Vec<u8>> {
        self.with_texture(gl, |texture| {
            self.copy(gl, self.side(), Side { name: texture.name, target: texture.target });
            texture.read(gl)
        })
    }

    pub(crate) fn write(&self, gl: &Gl, bytes: &[u8]) -> Result<()> {
        self.with_texture(gl, |texture| {
            texture.write(gl, bytes)?;
            self.copy(gl, Side { name: texture.name, target: texture.target }, self.side());
            Ok(())
        })
    }

    fn side(&self) -> Side {
        Side { name: self.name, target: RENDERBUFFER.target }
    }

    fn copy(&self, gl: &Gl, from: Side, to: Side) {
        (gl.CopyImageSubData)(
            from.name,
            from.target,
            0,
            0,
            0,
            0,
            to.name,
            to.target,
            0,
            0,
            0,
            0,
            self.width,
            self.height,
            1,
        );
    }

    /// Does some work with a new texture of the same size and format.
    fn with_texture<T>(&self, gl: &Gl, work: impl FnOnce(Texture) -> Result<T>) -> Result<T> {
        let Self { name, width, height, pixels } = *self;
        if Self::find(gl, name)? != *self {
            let message = format!("OpenGL renderbuffer {name} has had its size or format changed since it was shared");
            return Err(Error::Object(message));
        }
        let own = Gl::temporary(gl.GenTextures, gl.DeleteTextures);
        let _bound = gl.bind(gl.BindTexture, TEXTURE_2D, *own);
        let _packed = UNPACK.pack_tightly(gl);
        let target = TEXTURE_2D.target;
        let PixelFormat { internal, format, pixel_type, .. } = pixels;
        // SAFETY: with NULL it reads nothing.
        unsafe { (gl.TexImage2D)(target, 0, internal as i32, width, height, 0, format, pixel_type, std::ptr::null()) };
        // Only a complete texture can be copied.
        FILTERS.into_iter().for_each(|filter| (gl.TexParameteri)(target, filter, GL_NEAREST));
        work(Texture::find(gl, target, 0, *own)?)
    }
}
