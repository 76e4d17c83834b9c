//! Setting a kernel's arguments, and taking them for a launch.

use super::Kernel;
use super::indirect::Declared;
use crate::job::Holds;
use crate::{Call, Device, Error, Handle, HostPointer, Memory, Object, Result, Sampler};
use std::sync::Arc;
use wavegrind_command::{Access, Argument, MemoryId};
use wavegrind_image::ImageKind;
use wavegrind_ir::{CType, ImageAccess, Space};

/// What the program has set.
#[derive(Clone)]
pub(super) struct Settings {
    pub arguments: Vec<Option<Slot>>,
    pub declared: Declared,
}

/// An argument that has been set. Setting it does not retain an object, so it may be gone by the launch.
#[derive(Clone, PartialEq)]
pub(super) enum Slot {
    Plain(Argument),
    Memory(Handle<Memory>, MemoryId),
    Svm {
        address: usize,
        block: MemoryId,
    },
    /// Any address, which need be valid only if the kernel follows it.
    Pointer(usize),
}

impl Slot {
    pub fn local_bytes(&self) -> Option<u64> {
        match self {
            Self::Plain(Argument::Local(size)) => Some(*size),
            _ => None,
        }
    }
}

/// The handle that `value` points at. A NULL `value` stands for a NULL handle.
fn read_handle<T: Object>(size: usize, value: HostPointer) -> Result<Handle<T>> {
    const SIZE: usize = size_of::<usize>();
    ensure!(size == SIZE, CL_INVALID_ARG_SIZE, "the size is {size}, and a {} has {SIZE} bytes", T::CLASS.name);
    let bytes = if value.is_null() { None } else { value.bytes(SIZE).first_chunk() };
    Ok(Handle::from_address(bytes.map_or(0, |bytes| usize::from_ne_bytes(*bytes))))
}

fn check_takes_pointer(ty: &CType) -> Result<()> {
    let takes_pointer = matches!(ty, CType::Pointer(to) if to.space != Space::Local);
    ensure!(takes_pointer, CL_INVALID_ARG_VALUE, "it is not a global or constant pointer");
    Ok(())
}

impl Kernel {
    pub fn set_argument(&self, call: &Call, index: usize, size: usize, value: HostPointer) -> Result<()> {
        let slot = self.slot(&self.param(index)?.ty, size, value).map_err(|error| self.in_argument(index, error))?;
        self.store(call, index, slot);
        Ok(())
    }

    pub fn set_svm_argument(&self, call: &Call, index: usize, pointer: HostPointer) -> Result<()> {
        self.check_svm()?;
        let slot = self.svm_slot(&self.param(index)?.ty, pointer).map_err(|error| self.in_argument(index, error))?;
        self.store(call, index, slot);
        Ok(())
    }

    pub fn set_pointer_argument(&self, call: &Call, index: usize, pointer: HostPointer) -> Result<()> {
        self.context().check_usm()?;
        check_takes_pointer(&self.param(index)?.ty).map_err(|error| self.in_argument(index, error))?;
        let slot = if pointer.is_null() { Slot::Plain(Argument::Null) } else { Slot::Pointer(pointer.address()) };
        self.store(call, index, slot);
        Ok(())
    }

    fn store(&self, call: &Call, index: usize, slot: Slot) {
        self.users.set(
            &self.name,
            index,
            || call.origin(),
            || {
                let argument = &mut self.settings.lock().arguments[index];
                let is_changed = argument.as_ref() != Some(&slot);
                *argument = Some(slot);
                is_changed
            },
        );
    }

    /// As [`Self::resolve_arguments`], for a launch that is being enqueued.
    pub(crate) fn arguments_for_launch(
        &self,
        call: &Call,
        device: &Device,
        holds: &mut Holds,
    ) -> Result<Vec<Argument>> {
        self.users.launch(&self.name, call.origin(), || self.resolve_arguments(device, holds))
    }

    /// The arguments of one launch. The objects that they name are added to `holds`.
    pub(crate) fn resolve_arguments(&self, device: &Device, holds: &mut Holds) -> Result<Vec<Argument>> {
        let Settings { arguments: slots, declared } = self.settings.lock().clone();
        holds.blocks.extend(self.listed_blocks(&declared));
        let resolve =
            |(index, slot)| self.resolve(index, slot, device, holds).map_err(|error| self.in_argument(index, error));
        slots.into_iter().enumerate().map(resolve).collect()
    }

    fn resolve(&self, index: usize, slot: Option<Slot>, device: &Device, holds: &mut Holds) -> Result<Argument> {
        let help = "setting an argument does not retain it: keep it until the kernel has been enqueued";
        match slot.ok_or_else(|| error!(CL_INVALID_KERNEL_ARGS, "it has not been set"))? {
            Slot::Plain(argument) => Ok(argument),
            Slot::Memory(handle, id) => {
                let memory = handle.get().map_err(|error| error.help(help))?;
                if memory.id != id {
                    let error = error!(CL_INVALID_MEM_OBJECT, "a cl_mem is used after its last release");
                    return Err(error.after_release().help(help));
                }
                memory.check_usable_on(device)?;
                holds.memories.push(memory);
                Ok(Argument::Memory { memory: id, offset: 0 })
            }
            Slot::Pointer(address) => Ok(self.resolve_pointer(index, address, holds)),
            Slot::Svm { address, block: id } => match self.context().heap.find(address) {
                Some((block, offset)) if block.id == id => {
                    holds.blocks.push(block);
                    Ok(Argument::Memory { memory: id, offset })
                }
                _ => Err(error!(CL_INVALID_KERNEL_ARGS, "its SVM block has been freed").after_release().help(help)),
            },
        }
    }

    fn resolve_pointer(&self, index: usize, address: usize, holds: &mut Holds) -> Argument {
        let heap = &self.context().heap;
        if let Some((block, offset)) = heap.find(address) {
            return Argument::Memory { memory: holds.blocks.push_mut(block).id, offset };
        }
        let ordinary = || "no USM block of the context, and a kernel cannot reach the host's ordinary memory".into();
        let target = heap.find_freed(address).map_or_else(ordinary, |freed| freed.describe());
        holds.stray_pointers.push(format!("argument {index}, `{}`, points into {target}", self.params()[index].name));
        Argument::Stray(address as u64)
    }

    fn in_argument(&self, index: usize, error: Error) -> Error {
        let param = &self.params()[index];
        error.at(&format!("argument {index} of `{}`, `{} {}`", self.name, param.type_name, param.name))
    }

    fn slot(&self, ty: &CType, size: usize, value: HostPointer) -> Result<Slot> {
        match ty {
            CType::Pointer(to) if to.space == Space::Local => {
                ensure!(
                    value.is_null(),
                    CL_INVALID_ARG_VALUE,
                    "local memory takes only a size: the value must be NULL"
                );
                ensure!(size > 0, CL_INVALID_ARG_SIZE, "the size of local memory is 0");
                Ok(Slot::Plain(Argument::Local(size as u64)))
            }
            CType::Pointer(_) => {
                let Some(buffer) = read_handle::<Memory>(size, value)?.optional()? else {
                    return Ok(Slot::Plain(Argument::Null));
                };
                buffer.check_is_buffer()?;
                self.memory_slot(&buffer)
            }
            CType::Sampler => {
                let sampler = read_handle::<Sampler>(size, value)?.get()?;
                let is_ours = std::ptr::eq(&*sampler.context, self.context());
                ensure!(is_ours, CL_INVALID_SAMPLER, "the sampler belongs to another context");
                Ok(Slot::Plain(Argument::Sampler(sampler.bits)))
            }
            _ if value.is_null() => Err(error!(CL_INVALID_ARG_VALUE, "the value is NULL")),
            CType::Image(kind, access) => self.image_slot(read_handle(size, value)?.get()?, *kind, *access),
            _ => {
                let needed = ty.size(self.built[0].executable.module.target).unwrap_or(0);
                ensure!(
                    size as u64 == needed,
                    CL_INVALID_ARG_SIZE,
                    "the size is {size}, and its type has {needed} bytes"
                );
                Ok(Slot::Plain(Argument::Bytes(value.bytes(size).into())))
            }
        }
    }

    fn image_slot(&self, image: Arc<Memory>, kind: ImageKind, access: ImageAccess) -> Result<Slot> {
        let given = image.layout()?.kind;
        ensure!(given == kind, CL_INVALID_ARG_VALUE, "the image is an {}", given.type_name());
        match (image.flags.access(), access) {
            (Access::WriteOnly, ImageAccess::ReadOnly) => {
                Err(error!(CL_INVALID_ARG_VALUE, "it is read_only, and the image was made with CL_MEM_WRITE_ONLY"))
            }
            (Access::ReadOnly, ImageAccess::WriteOnly) => {
                Err(error!(CL_INVALID_ARG_VALUE, "it is write_only, and the image was made with CL_MEM_READ_ONLY"))
            }
            _ => self.memory_slot(&image),
        }
    }

    fn memory_slot(&self, memory: &Memory) -> Result<Slot> {
        let is_ours = std::ptr::eq(&*memory.context, self.context());
        ensure!(is_ours, CL_INVALID_MEM_OBJECT, "the memory object belongs to another context");
        Ok(Slot::Memory(memory.handle(), memory.id))
    }

    fn svm_slot(&self, ty: &CType, pointer: HostPointer) -> Result<Slot> {
        check_takes_pointer(ty)?;
        let address = pointer.address();
        match self.context().heap.find(address) {
            Some((block, _)) => Ok(Slot::Svm { address, block: block.id }),
            None if pointer.is_null() => Ok(Slot::Plain(Argument::Null)),
            None => Err(error!(CL_INVALID_ARG_VALUE, "the pointer is not in an SVM block of the kernel's context")),
        }
    }

    pub(super) fn check_svm(&self) -> Result<()> {
        let has_svm = self.context().profiles().any(|profile| profile.has_svm());
        ensure!(has_svm, CL_INVALID_OPERATION, "no device of the context has SVM");
        Ok(())
    }
}
