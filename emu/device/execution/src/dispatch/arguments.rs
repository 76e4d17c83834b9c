//! Turns a launch's arguments and its kernel's variables into numbered allocations.

use crate::address::{AddressZone, Addresses, stray};
use crate::{Allocation, Argument, Backing, Error, Kernel, Launch, Region, Variables};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;
use wavegrind_analysis::{Root, Usage};
use wavegrind_ir::{CType, KernelParam, Space, Value, little_endian};
use wavegrind_memory::Storage;
use wavegrind_passes::Field;
use wavegrind_passes::pointer::{self, Object};

/// Far above what any card has; the device checks its own limits first.
const MAX_LOCAL_BYTES: u64 = 16 << 20;
/// A local argument is aligned for every type.
const LOCAL_ARGUMENT_ALIGN: u64 = 128;

/// How far outside its memory a pointer argument may start.
const MAX_OUTSIDE: i64 = 1 << 20;

fn is_near(region: &Region, offset: u64) -> bool {
    (-MAX_OUTSIDE..=region.size as i64 + MAX_OUTSIDE).contains(&(offset as i64))
}

#[derive(Default)]
pub struct Bindings {
    pub allocations: Vec<Allocation>,
    pub params: Vec<(Value, u64)>,
    pub local_bytes: u64,
}

impl Bindings {
    pub fn new(kernel: &Kernel, variables: &Variables, launch: &Launch, local_granule: u64) -> Result<Self, Error> {
        let analysis = kernel.analysis();
        let source = analysis.source();
        if launch.arguments.len() != source.params.len() {
            let name = &source.name;
            let wanted = source.params.len();
            let given = launch.arguments.len();
            return Err(Error::Refused(format!("`{name}` takes {wanted} arguments, not {given}")));
        }
        let addresses = Addresses::new(AddressZone::Launch, analysis.module.target);
        let mut binder = Binder { kernel, variables, launch, addresses, bindings: Self::default() };

        // The code has the numbers of these as constants.
        binder.add(Root::Indirect, Space::Generic, Backing::None, 0).usage = Usage::default();
        analysis.prepared.objects.iter().try_for_each(|&object| binder.add_object(object))?;

        let params = source.param_values(&analysis.prepared.function).zip(&launch.arguments);
        for (number, ((param, values), argument)) in params.enumerate() {
            let bits = binder.add_argument(number, param, argument)?;
            binder.bindings.params.extend(values.iter().copied().zip(bits));
        }
        for &Field { value, param, offset, bytes } in &analysis.prepared.read_only.fields {
            if let Argument::Bytes(all) = &launch.arguments[param] {
                binder.bindings.params.push((value, little_endian(&all[offset..][..bytes])));
            }
        }
        if analysis.makes_pointers {
            binder.add_indirect_memory()?;
        }

        let mut bindings = binder.bindings;
        let local_bytes = bindings.local_bytes.checked_next_multiple_of(local_granule.max(1)).unwrap_or(u64::MAX);
        if local_bytes > MAX_LOCAL_BYTES {
            return Err(Error::Refused(format!("a work-group cannot have {local_bytes} bytes of local memory")));
        }
        bindings.local_bytes = local_bytes;
        Ok(bindings)
    }
}

struct Binder<'a> {
    kernel: &'a Kernel,
    variables: &'a Variables,
    launch: &'a Launch,
    addresses: Addresses,
    bindings: Bindings,
}

impl Binder<'_> {
    fn add(&mut self, root: Root, space: Space, backing: Backing, size: u64) -> &mut Allocation {
        let address = match &backing {
            Backing::Storage(storage, offset) => storage.address() + *offset as u64,
            Backing::None => 0,
            Backing::Local(_) | Backing::Private(_) => self.addresses.take(size),
        };
        self.bindings.allocations.push_mut(Allocation {
            root,
            space,
            backing,
            size,
            address,
            readable: true,
            writable: space != Space::Constant,
            usage: self.kernel.analysis().usage(root, space),
            image: None,
        })
    }

    fn add_local(&mut self, root: Root, size: u64, align: u64) {
        let offset = self.bindings.local_bytes.next_multiple_of(align);
        // Too much is refused later. Until then the sum must not overflow.
        let size = size.min(2 * MAX_LOCAL_BYTES);
        self.bindings.local_bytes = offset + size;
        self.add(root, Space::Local, Backing::Local(offset as usize), size);
    }

    fn add_object(&mut self, object: Object) -> Result<(), Error> {
        let root = Root::Object(object);
        match object {
            Object::Slot(slot) => {
                let plan = self.kernel.plan();
                let size = plan.function().slots[slot].size;
                let backing = match plan.prepared.read_only.tables.get(&slot) {
                    Some(bytes) => Backing::Storage(self.store(bytes)?, 0),
                    None => Backing::Private(plan.frame.private[&slot]),
                };
                self.add(root, Space::Private, backing, size);
            }
            Object::Global(id) => {
                let global = &self.kernel.analysis().module.globals[id];
                if let Some(storage) = self.variables.get(id) {
                    self.add(root, global.space, Backing::Storage(Arc::clone(storage), 0), storage.size() as u64);
                } else {
                    self.add_local(root, global.size, global.align);
                }
            }
        }
        Ok(())
    }

    /// Memory of the launch's own.
    fn store(&mut self, bytes: &[u8]) -> Result<Arc<Storage>, Error> {
        let storage = Storage::new(bytes.len(), self.addresses.take(bytes.len() as u64), false)?;
        storage.write(0, bytes);
        Ok(Arc::new(storage))
    }

    /// Adds what the kernel can reach only through a pointer that it loads or casts.
    fn add_indirect_memory(&mut self) -> Result<(), Error> {
        let analysis = self.kernel.analysis();
        for id in analysis.module.globals.keys() {
            let object = Object::Global(id);
            if self.variables.get(id).is_some() && analysis.prepared.objects.allocation(object).is_none() {
                self.add_object(object)?;
            }
        }
        for region in &self.launch.indirect {
            self.add_region(Root::Indirect, Space::Global, region)?;
        }
        Ok(())
    }

    fn add_region(&mut self, root: Root, space: Space, region: &Region) -> Result<&mut Allocation, Error> {
        if region.offset.checked_add(region.size).is_none_or(|end| end > region.storage.size()) {
            return Err(Error::Refused("an argument reaches past the end of its memory".into()));
        }
        // A fair guess is a word for each work-item.
        let items = self.launch.grid.global.iter().fold(1, |items: u64, &axis| items.saturating_mul(axis));
        region.storage.expect_use(region.size.min(items.saturating_mul(4) as usize));

        let backing = Backing::Storage(Arc::clone(&region.storage), region.offset);
        let added = self.add(root, space, backing, region.size as u64);
        added.readable = region.readable;
        added.writable &= region.writable;
        Ok(added)
    }

    /// Returns the bits of the values that stand for it.
    fn add_argument(
        &mut self,
        number: usize,
        param: &KernelParam,
        argument: &Argument,
    ) -> Result<SmallVec<[u64; 4]>, Error> {
        let root = Root::Param(number);
        let space = param.space();
        let fits = |bytes: &[u8]| param.ty.size(self.kernel.analysis().module.target) == Some(bytes.len() as u64);
        let mut offset = 0;
        match (&param.ty, argument) {
            (CType::Scalar(scalar) | CType::Vector(scalar, _), Argument::Bytes(bytes)) if fits(bytes) => {
                return Ok(bytes.chunks(scalar.size() as usize).map(little_endian).collect());
            }
            (CType::Sampler, &Argument::Sampler(bits)) => return Ok(smallvec![bits.into()]),
            (CType::Pointer(_), Argument::Null) => return Ok(smallvec![0]),
            (CType::Pointer(_), Argument::Bytes(bytes)) if space != Space::Local && fits(bytes) => {
                return Ok(smallvec![stray(little_endian(bytes))]);
            }
            (CType::Record(_), Argument::Bytes(bytes)) if fits(bytes) => {
                let region = Region::whole(self.store(bytes)?);
                self.add_region(root, space, &region)?;
            }
            (CType::Pointer(_), &Argument::Local(size)) if space == Space::Local => {
                self.add_local(root, size, LOCAL_ARGUMENT_ALIGN)
            }
            (CType::Pointer(_), Argument::Buffer(region, at)) if space != Space::Local && is_near(region, *at) => {
                self.add_region(root, space, region)?;
                offset = *at as i64;
            }
            (CType::Image(..), Argument::Image(region, layout)) => {
                self.add_region(root, space, region)?.image = Some(*layout)
            }
            _ => return Err(Error::Refused(format!("argument {number} does not fit `{} {}`", param.ty, param.name))),
        }
        Ok(smallvec![pointer::join(self.bindings.allocations.len() - 1, offset)])
    }
}
