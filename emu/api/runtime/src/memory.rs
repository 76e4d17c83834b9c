//! Memory objects: buffers, sub-buffers and images.

mod flags;
mod image;
mod opengl;

pub(crate) use flags::Flags;
pub use image::image_formats;
pub(crate) use image::image_limits;

use crate::bus::{self, Window};
use crate::handle::{self, Identity, object};
use crate::heap::Block;
use crate::mapped_region::MappedRegion;
use crate::mappings::OpenMappings;
use crate::opengl::Shared;
use crate::platform::platform;
use crate::{Call, Context, Destructor, Device, Handle, HostPointer, Info, Object, Properties, Result, checks, info};
use opencl_sys::*;
use parking_lot::Mutex;
use std::sync::Arc;
use wavegrind_arguments::MemFlags;
use wavegrind_arguments::image::{object_type, whole_rect};
use wavegrind_command::{Allocation, Command, Form, MemoryId, Rect, Residence, Transfer, View};
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_host_checks::{Direction, HostArray, StandIn, Ticket, Users};
use wavegrind_image::ImageLayout;
use wavegrind_machine::{Host, Profile};
use wavegrind_session::Origin;

pub struct Memory {
    identity: Identity,
    pub(crate) id: MemoryId,
    pub(crate) context: Arc<Context>,
    pub(crate) flags: Flags,
    pub(crate) size: usize,
    pub(crate) image: Option<ImageLayout>,
    backing: Backing,
    properties: Properties,
    pub(crate) mappings: Mutex<OpenMappings<Arc<MappedRegion>>>,
    /// Keeps a mapping's own memory for a while, so that a host which still uses it does not crash.
    pub(crate) last_unmapped: Mutex<Option<Arc<MappedRegion>>>,
    /// For the checks, if it lies in the program's memory.
    pub(crate) array: Option<Arc<HostArray>>,
    /// If it was made from an OpenGL object.
    shared: Option<Shared>,
    users: Users,
    destructors: Mutex<Vec<Destructor<Self>>>,
}

object!(Memory, "cl_mem", CL_INVALID_MEM_OBJECT, Counted);

/// Whose bytes a memory object has.
enum Backing {
    Own,
    /// From an offset on.
    Parent(Arc<Memory>, usize),
    /// Those of a block of SVM or USM, likewise.
    Block(Arc<Block>, usize),
    /// Another card's, across the bus.
    Remote(Window),
}

/// The arguments that buffers and images have in common.
pub struct MemoryRequest {
    pub context: Arc<Context>,
    pub flags: cl_mem_flags,
    pub host: HostPointer,
    pub properties: Properties,
}

/// A memory object that has passed validation.
struct Validated {
    flags: Flags,
    size: usize,
    image: Option<ImageLayout>,
    backing: Backing,
    contents: Option<Transfer>,
}

impl MemoryRequest {
    fn check(&self) -> Result<Flags> {
        if let Some([name, _]) = self.properties.iter().flatten().next() {
            return Err(error!(CL_INVALID_PROPERTY, "the memory property {name:#x} is not supported"));
        }
        let flags = Flags::new(self.flags)?;
        if flags.is_on_bus() {
            bus::check_supported(self.context.profiles(), || error!(CL_INVALID_VALUE, "the flags ask for DirectGMA"))?;
        }
        match (
            flags.has(MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR | MemFlags::EXTERNAL_PHYSICAL),
            self.host.is_null(),
        ) {
            (true, true) => Err(error!(CL_INVALID_HOST_PTR, "the flags ask to use or copy host_ptr, which is NULL")),
            (false, false) => Err(error!(
                CL_INVALID_HOST_PTR,
                "host_ptr is given, but the flags have neither CL_MEM_USE_HOST_PTR nor CL_MEM_COPY_HOST_PTR"
            )),
            _ => Ok(flags),
        }
    }

    fn create(self, call: &Call, mut validated: Validated) -> Result<Arc<Memory>> {
        let id = MemoryId(platform().new_id());
        let mut stand_in = self.replace_overrun(call, &mut validated)?;
        let (command, host) = self.command(id, &validated);
        let host = stand_in.as_mut().map_or(host, |stand_in| Host::Source(stand_in.bytes()));
        platform().execute_in(call, &command, host)?;
        self.hand_out(call, id, validated, None)
    }

    /// Makes the program's object for one that the machine now has.
    fn hand_out(self, call: &Call, id: MemoryId, validated: Validated, shared: Option<Shared>) -> Result<Arc<Memory>> {
        if let Backing::Parent(parent, _) = &validated.backing {
            parent.handle().linger();
        }
        let array = self.host_array(call, &validated)?;
        let Self { context, properties, .. } = self;
        let Validated { flags, size, image, backing, .. } = validated;
        let (mappings, last_unmapped, users, destructors) = Default::default();
        let make = |identity| Memory {
            identity,
            id,
            context,
            flags,
            size,
            image,
            backing,
            properties,
            mappings,
            last_unmapped,
            array,
            shared,
            users,
            destructors,
        };
        Ok(handle::create(call, make))
    }

    fn host_array(&self, call: &Call, validated: &Validated) -> Result<Option<Arc<HostArray>>> {
        Ok(match &validated.backing {
            Backing::Parent(parent, _) => parent.array.clone(),
            Backing::Own if validated.flags.has(MemFlags::USE_HOST_PTR) && validated.contents.is_none() => {
                let bytes = validated.image.map_or(Ok(whole(validated.size)?.source), |layout| whole_rect(&layout))?;
                Some(Arc::new(HostArray::new(bytes.shifted(self.host.address())?, call.origin())))
            }
            _ => None,
        })
    }

    /// If the host's bytes are too few, the object starts as a copy of those that there are.
    fn replace_overrun(&self, call: &Call, validated: &mut Validated) -> Result<Option<StandIn>> {
        let (contents, direction) = match (validated.contents, &validated.backing) {
            (Some(contents), _) => (contents, Direction::Reads),
            (None, Backing::Own) if validated.flags.has(MemFlags::USE_HOST_PTR) => {
                (whole(validated.size)?, Direction::Adopts)
            }
            _ => return Ok(None),
        };
        let Some(limit) = self.host.check_bounds(&call.origin(), contents.source, direction) else { return Ok(None) };
        validated.contents = Some(contents);
        self.host.stand_in(contents.source, limit).map(Some)
    }

    fn command(&self, memory: MemoryId, validated: &Validated) -> (Command, Host<'_>) {
        let Validated { flags, size, image, contents, .. } = *validated;
        let access = flags.access();
        let view = |parent, offset| (Command::View(View { memory, parent, offset, size, access, image }), Host::None);
        match &validated.backing {
            Backing::Parent(parent, offset) => return view(parent.id, *offset),
            Backing::Block(block, offset) => return view(block.id, *offset),
            Backing::Remote(window) => return view(window.buffer.id, window.offset),
            Backing::Own => {}
        }
        let (residence, host) = match (flags.residence(self.host.address()), contents) {
            (residence @ Residence::Host { .. }, None) => (residence, Host::Lent(self.host.lend(size))),
            (residence, None) => (residence, Host::None),
            (residence, Some(contents)) => {
                // Host memory that is too small to be used has been replaced by a copy.
                let residence = if residence == Residence::Pinned { residence } else { Residence::Device };
                (residence, Host::Source(self.host.bytes(contents.source.span().end)))
            }
        };
        let devices = self.context.devices.iter().map(|device| device.id).collect();
        (Command::Allocate(Allocation { memory, devices, size, access, residence, image, contents }), host)
    }
}

fn whole(size: usize) -> Result<Transfer> {
    let rect = Rect::linear(0, size)?;
    Ok(Transfer::new(Form::Linear, rect, rect))
}

pub(crate) fn check_allocation_size(size: usize, limit: usize) -> Result<()> {
    ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is 0");
    ensure!(size <= limit, CL_INVALID_BUFFER_SIZE, "the size is {size}, and CL_DEVICE_MAX_MEM_ALLOC_SIZE is {limit}");
    Ok(())
}

impl Context {
    pub(crate) fn check_allocation_size(&self, size: usize) -> Result<()> {
        check_allocation_size(size, self.max_allocation())
    }
}

impl Memory {
    pub fn buffer(call: &Call, request: MemoryRequest, size: usize) -> Result<Arc<Self>> {
        let flags = request.check()?;
        request.context.check_allocation_size(size)?;
        let in_block = request.context.heap.find(request.host.address()).filter(|(block, offset)| *offset < block.size);
        let backing = match in_block.filter(|_| flags.has(MemFlags::USE_HOST_PTR)) {
            Some((block, offset)) => {
                let room = block.size - offset;
                let noun = block.kind.family().noun();
                ensure!(size <= room, CL_INVALID_BUFFER_SIZE, "the size is {size}, and the {noun} has {room} bytes");
                Backing::Block(block, offset)
            }
            None if flags.has(MemFlags::EXTERNAL_PHYSICAL) => Backing::Remote(platform().bus.open(request.host, size)?),
            None => Backing::Own,
        };
        let contents = flags.has(MemFlags::COPY_HOST_PTR).then_some(whole(size)?);
        request.create(call, Validated { flags, size, image: None, backing, contents })
    }

    pub fn sub_buffer(
        self: Arc<Self>,
        call: &Call,
        flags: cl_mem_flags,
        origin: usize,
        size: usize,
    ) -> Result<Arc<Self>> {
        self.check_is_buffer()?;
        ensure!(self.parent().is_none(), CL_INVALID_MEM_OBJECT, "a sub-buffer cannot be made from a sub-buffer");
        let inherited = self.flags.inherit(flags)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is 0");
        if origin > self.size || size > self.size - origin {
            let error =
                error!(CL_INVALID_VALUE, "{size} bytes at {origin} pass the end of the {}-byte buffer", self.size);
            return Err(error.note("AMD's runtime returns CL_INVALID_BUFFER_SIZE here"));
        }
        if let Some(laxest) = self.context.profiles().min_by_key(|profile| profile.memory.base_alignment_bits) {
            check_origin(origin, laxest)?;
        }
        let request = MemoryRequest { context: self.context.clone(), flags, host: HostPointer::NULL, properties: None };
        let backing = Backing::Parent(self, origin);
        request.create(call, Validated { flags: inherited, size, image: None, backing, contents: None })
    }

    pub fn on_destroy(&self, destructor: Destructor<Self>) {
        platform().scheduler.note_watcher();
        self.destructors.lock().push(destructor);
    }

    pub fn info(&self, name: cl_mem_info) -> Result<Info> {
        Ok(match name {
            CL_MEM_TYPE => self.image.map_or(CL_MEM_OBJECT_BUFFER, |layout| object_type(layout.kind)).into(),
            CL_MEM_FLAGS => self.flags.bits().into(),
            CL_MEM_SIZE => self.size.into(),
            CL_MEM_HOST_PTR if self.flags.has(MemFlags::USE_HOST_PTR) => {
                platform().machine.host_pointer(self.id)?.addr().into()
            }
            CL_MEM_HOST_PTR => 0usize.into(),
            CL_MEM_MAP_COUNT => (self.mappings.lock().count() as u32).into(),
            CL_MEM_REFERENCE_COUNT => self.handle().reference_count().into(),
            CL_MEM_CONTEXT => self.context.handle().into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => self.parent_handle().into(),
            CL_MEM_OFFSET => self.parent().map_or(0, |(_, offset)| offset).into(),
            CL_MEM_USES_SVM_POINTER => self.is_in_block().into(),
            CL_MEM_PROPERTIES => (&self.properties).into(),
            _ => return Err(info::unknown(name)),
        })
    }

    fn parent(&self) -> Option<(&Self, usize)> {
        match &self.backing {
            Backing::Parent(parent, offset) => Some((parent, *offset)),
            _ => None,
        }
    }

    pub(crate) fn window(&self) -> Option<&Window> {
        if let Backing::Remote(window) = &self.backing { Some(window) } else { None }
    }

    pub(crate) fn note_user(&self, command: &Ticket) {
        self.users.add(command);
        self.parent().into_iter().for_each(|(parent, _)| parent.note_user(command));
    }

    fn parent_handle(&self) -> Handle<Self> {
        self.parent().map_or(Handle::NULL, |(parent, _)| parent.handle())
    }

    fn is_in_block(&self) -> bool {
        self.block().is_some()
    }

    pub(crate) fn block(&self) -> Option<&Arc<Block>> {
        match &self.backing {
            Backing::Block(block, _) => Some(block),
            Backing::Parent(parent, _) => parent.block(),
            _ => None,
        }
    }

    /// Whether the driver chooses its pitches, and not the program.
    pub(crate) fn has_own_layout(&self) -> bool {
        matches!(self.backing, Backing::Own) && !self.flags.has(MemFlags::USE_HOST_PTR)
    }

    pub(crate) fn is_in_program_memory(&self) -> bool {
        self.flags.has(MemFlags::USE_HOST_PTR) && !self.is_in_block()
    }

    /// Whether each card that uses it has a copy. The others stay in one place, where all cards reach them.
    pub(crate) fn is_on_cards(&self) -> bool {
        !self.flags.has(MemFlags::USE_HOST_PTR | MemFlags::ALLOC_HOST_PTR) && !self.flags.is_on_bus()
    }

    /// The allocation that holds its bytes, and where they start in it.
    pub(crate) fn root(&self) -> (MemoryId, usize) {
        match &self.backing {
            Backing::Own => (self.id, 0),
            Backing::Block(block, offset) => (block.id, *offset),
            Backing::Remote(window) => (window.buffer.id, window.offset),
            Backing::Parent(parent, offset) => {
                let (root, start) = parent.root();
                (root, start + offset)
            }
        }
    }

    pub(crate) fn check_is_buffer(&self) -> Result<()> {
        ensure!(self.image.is_none(), CL_INVALID_MEM_OBJECT, "an image was passed where a buffer is needed");
        Ok(())
    }

    pub(crate) fn layout(&self) -> Result<ImageLayout> {
        self.image.ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "a buffer was passed where an image is needed"))
    }

    /// A context's other devices may allow what this one does not.
    pub(crate) fn check_usable_on(&self, device: &Device) -> Result<()> {
        let profile = device.profile();
        ensure!(self.image.is_none() || profile.images, CL_INVALID_OPERATION, "{} has no images", profile.id);
        self.parent().map_or(Ok(()), |(_, origin)| check_origin(origin, profile))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !self.destructors.get_mut().is_empty() {
            self.users.observe_end();
        }
        self.mappings.get_mut().iter().for_each(|region| report_still_mapped(&region.origin));
        if matches!(self.backing, Backing::Own) {
            checks::forget(self.id);
            self.array.iter().for_each(|array| array.forget());
            self.context.coherence.iter().for_each(|coherence| coherence.forget(self.id));
        }
        platform().discard("clReleaseMemObject", &Command::Free(self.id));
        if self.flags.is_on_bus() {
            platform().bus.forget(self.id);
        }
        let handle = self.handle();
        self.destructors.get_mut().drain(..).rev().for_each(|destructor| destructor(handle));
    }
}

fn report_still_mapped(origin: &Origin) {
    let help = Some("call clEnqueueUnmapMemObject before the object's last release".into());
    let message = "a mapping is never unmapped, and its memory object is released";
    origin.report(Finding { help, ..Finding::new(Kind::Leak, Severity::Warning, message) }, None);
}

fn check_origin(origin: usize, profile: &Profile) -> Result<()> {
    let bits = profile.memory.base_alignment_bits;
    let bytes = bits as usize / 8;
    if origin.is_multiple_of(bytes) {
        return Ok(());
    }
    let below = origin / bytes * bytes;
    let above = origin.next_multiple_of(bytes);
    let error = error!(
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "a sub-buffer starts at byte {origin}, but CL_DEVICE_MEM_BASE_ADDR_ALIGN of {} counts bits: \
         {bits} bits is {bytes} bytes",
        profile.id
    );
    Err(error.help(format!("the nearest valid origins are {below} and {above}, or pass an offset to the kernel")))
}
