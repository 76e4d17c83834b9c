//! Memory objects that are made from OpenGL's objects.

use super::{Backing, Flags, Memory, MemoryRequest, Validated, whole};
use crate::opengl::Shared;
use crate::platform::platform;
use crate::{Call, Context, HostPointer, Info, Result, info};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::image::whole_rect;
use wavegrind_command::{Allocation, Command, Form, MemoryId, Residence, Transfer};
use wavegrind_image::ImageKind;
use wavegrind_machine::Host;
use wavegrind_opengl::{self as gl, Buffer, Gl, Renderbuffer, Texture};

impl Shared {
    /// Moves all of the object, between OpenGL's bytes and its own.
    pub fn transfer(&self) -> Result<Transfer> {
        let Some(layout) = self.object.layout() else { return whole(self.object.size()) };
        let texels = whole_rect(&layout)?;
        Ok(Transfer::new(Form::Image, texels, texels))
    }
}

impl Memory {
    pub fn from_gl_buffer(call: &Call, context: Arc<Context>, flags: cl_mem_flags, name: u32) -> Result<Arc<Self>> {
        Self::from_gl(call, context, flags, |gl| Buffer::find(gl, name).map(gl::Object::Buffer))
    }

    pub fn from_gl_texture(
        call: &Call,
        context: Arc<Context>,
        flags: cl_mem_flags,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Arc<Self>> {
        context.check_images()?;
        Self::from_gl(call, context, flags, |gl| Texture::find(gl, target, level, name).map(gl::Object::Texture))
    }

    pub fn from_gl_renderbuffer(
        call: &Call,
        context: Arc<Context>,
        flags: cl_mem_flags,
        name: u32,
    ) -> Result<Arc<Self>> {
        context.check_images()?;
        Self::from_gl(call, context, flags, |gl| Renderbuffer::find(gl, name).map(gl::Object::Renderbuffer))
    }

    /// It starts with OpenGL's bytes, so that a use before it is acquired gives one finding and no others.
    fn from_gl(
        call: &Call,
        context: Arc<Context>,
        flags: cl_mem_flags,
        find: impl FnOnce(&Gl) -> gl::Result<gl::Object>,
    ) -> Result<Arc<Self>> {
        let others = flags & !(CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
        ensure!(others == 0, CL_INVALID_VALUE, "the flags {others:#x} do not apply to an OpenGL object");
        let own_flags = Flags::new(flags)?;
        let (object, bytes) = context.opengl()?.enter(|gl| {
            let object = find(gl)?;
            Ok((object, object.read(gl)?))
        })?;
        let shared = Shared::new(object);
        let allocation = Allocation {
            memory: MemoryId(platform().new_id()),
            devices: context.devices.iter().map(|device| device.id).collect(),
            size: bytes.len(),
            access: own_flags.access(),
            residence: Residence::Device,
            image: object.layout(),
            contents: Some(shared.transfer()?),
        };
        let Allocation { memory: id, size, image, contents, .. } = allocation;
        platform().execute_in(call, &Command::Allocate(allocation), Host::Source(&bytes))?;
        let request = MemoryRequest { context, flags, host: HostPointer::NULL, properties: None };
        let validated = Validated { flags: own_flags, size, image, backing: Backing::Own, contents };
        request.hand_out(call, id, validated, Some(shared))
    }

    /// The OpenGL object that it, or its parent, was made from.
    pub(crate) fn shared(&self) -> Option<&Shared> {
        self.shared.as_ref().or_else(|| self.parent()?.0.shared())
    }

    pub(crate) fn require_shared(&self) -> Result<&Shared> {
        self.shared
            .as_ref()
            .ok_or_else(|| error!(CL_INVALID_GL_OBJECT, "the memory object was not made from an OpenGL object"))
    }

    /// The type and the name of its OpenGL object.
    pub fn gl_object(&self) -> Result<(cl_gl_object_type, u32)> {
        let object = self.require_shared()?.object;
        let object_type = match object {
            gl::Object::Buffer(_) => CL_GL_OBJECT_BUFFER,
            gl::Object::Renderbuffer(_) => CL_GL_OBJECT_RENDERBUFFER,
            gl::Object::Texture(texture) => match texture.layout().kind {
                ImageKind::D1 => CL_GL_OBJECT_TEXTURE1D,
                ImageKind::D1Array => CL_GL_OBJECT_TEXTURE1D_ARRAY,
                ImageKind::D1Buffer => CL_GL_OBJECT_TEXTURE_BUFFER,
                ImageKind::D2 => CL_GL_OBJECT_TEXTURE2D,
                ImageKind::D2Array => CL_GL_OBJECT_TEXTURE2D_ARRAY,
                ImageKind::D3 => CL_GL_OBJECT_TEXTURE3D,
            },
        };
        Ok((object_type, object.name()))
    }

    pub fn gl_texture_info(&self, name: cl_gl_texture_info) -> Result<Info> {
        let gl::Object::Texture(texture) = self.require_shared()?.object else {
            return Err(error!(CL_INVALID_GL_OBJECT, "the memory object was not made from a texture"));
        };
        match name {
            CL_GL_TEXTURE_TARGET => Ok(texture.target.into()),
            CL_GL_MIPMAP_LEVEL => Ok(texture.level.into()),
            _ => Err(info::unknown(name)),
        }
    }
}
