//! The memory objects that exist, and the room that they take on each card.

use crate::addresses::AddressSpace;
use crate::{Error, Host, Profile};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use wavegrind_command::{Access, Allocation, DeviceId, MemoryId, Residence, View};
use wavegrind_engine::Region;
use wavegrind_image::ImageLayout;
use wavegrind_memory::Storage;

#[derive(Clone)]
pub struct MemoryObject {
    pub region: Region,
    pub image: Option<ImageLayout>,
    pub residence: Residence,
    /// The allocation that holds its bytes.
    root: MemoryId,
    /// Whether several cards can reach it, each through [a copy](super::copies).
    pub has_copies: bool,
}

/// The cards on which an allocation takes room.
enum Placement {
    /// No command has used it yet, or only one card can.
    Reserved(DeviceId),
    /// One for each card that has used it. Memory of the host's has none.
    Copies(Vec<DeviceId>),
}

impl Placement {
    fn devices(&self) -> &[DeviceId] {
        match self {
            Self::Reserved(device) => std::slice::from_ref(device),
            Self::Copies(devices) => devices,
        }
    }
}

struct Card {
    id: String,
    is_narrow: bool,
    total: u64,
    /// Copies may take it past the total. A driver would then move other objects out, and go on.
    used: u64,
}

impl Card {
    fn free(&self) -> u64 {
        self.total.saturating_sub(self.used)
    }

    fn give_back(&mut self, size: u64) {
        self.used = self.used.saturating_sub(size);
    }
}

pub struct Memories {
    objects: FxHashMap<MemoryId, MemoryObject>,
    /// By allocation. Views have no entry.
    placements: FxHashMap<MemoryId, Placement>,
    /// The copies that have a storage of their own, for the length of one command.
    pub diverged: FxHashMap<(DeviceId, MemoryId), Arc<Storage>>,
    /// The host addresses of the allocations that live in host memory: the end of each, by its start and id.
    pinned: BTreeMap<(usize, MemoryId), usize>,
    cards: Vec<Card>,
    wide: AddressSpace,
    narrow: AddressSpace,
    starts_undefined: bool,
}

impl Memories {
    pub fn new(profiles: &[Profile], starts_undefined: bool) -> Self {
        let card = |Profile { id, memory, .. }: &Profile| Card {
            id: id.clone(),
            is_narrow: memory.address_bits == 32,
            total: memory.size,
            used: 0,
        };
        Self {
            objects: FxHashMap::default(),
            placements: FxHashMap::default(),
            diverged: FxHashMap::default(),
            pinned: BTreeMap::new(),
            cards: profiles.iter().map(card).collect(),
            wide: AddressSpace::wide(),
            narrow: AddressSpace::narrow(),
            starts_undefined,
        }
    }

    pub fn get(&self, memory: MemoryId) -> Result<&MemoryObject, Error> {
        self.objects.get(&memory).ok_or(Error::Malformed("there is no such memory object"))
    }

    /// Whether it is a block of SVM or USM itself, and not a view of one.
    pub fn is_block(&self, memory: MemoryId) -> bool {
        self.objects.get(&memory).is_some_and(|object| object.root == memory && object.residence.is_addressed())
    }

    /// An object as a command on this card finds it. The card gets a copy, if it has none.
    pub fn bring_to(&mut self, device: DeviceId, memory: MemoryId) -> Result<MemoryObject, Error> {
        let mut object = self.get(memory)?.clone();
        if object.has_copies {
            self.place_copy(device, object.root, object.region.storage.size() as u64)?;
            if let Some(storage) = self.diverged.get(&(device, memory)) {
                object.region.storage = storage.clone();
            }
        }
        Ok(object)
    }

    fn place_copy(&mut self, device: DeviceId, root: MemoryId, size: u64) -> Result<(), Error> {
        if device.0 >= self.cards.len() {
            return Err(Error::Malformed("there is no such device"));
        }
        let Some(placement) = self.placements.get_mut(&root) else { return Ok(()) };
        match placement {
            Placement::Copies(devices) if devices.contains(&device) => return Ok(()),
            Placement::Copies(devices) => devices.push(device),
            Placement::Reserved(reserved) => {
                self.cards[reserved.0].give_back(size);
                *placement = Placement::Copies(vec![device]);
            }
        }
        self.cards[device.0].used += size;
        Ok(())
    }

    pub fn free_bytes(&self, device: DeviceId) -> u64 {
        self.cards[device.0].free()
    }

    pub fn is_pinned(&self, address: usize) -> bool {
        self.pinned.range(..=(address, MemoryId(u64::MAX))).next_back().is_some_and(|(_, &end)| address < end)
    }

    pub fn allocate(&mut self, allocation: &Allocation, host: Host) -> Result<Region, Error> {
        let Allocation { memory, size, access, image, residence, .. } = *allocation;
        if allocation.devices.iter().any(|device| device.0 >= self.cards.len()) {
            return Err(Error::Malformed("there is no such device"));
        }
        let reserved = self.room_for(allocation)?;
        let region = restrict(Region::whole(Arc::new(self.storage(allocation, host)?)), access);
        let has_copies = residence == Residence::Device && allocation.devices.len() > 1;
        self.insert(memory, MemoryObject { region: region.clone(), image, residence, root: memory, has_copies })?;
        if matches!(residence, Residence::Pinned | Residence::Host { .. }) {
            let start = region.storage.as_ptr().addr();
            self.pinned.insert((start, memory), start + size);
        }
        reserved.iter().for_each(|device| self.cards[device.0].used += size as u64);
        self.placements.insert(memory, reserved.map_or(Placement::Copies(Vec::new()), Placement::Reserved));
        Ok(region)
    }

    /// Drivers move a buffer to a card when it is used there, so it need only fit one of them.
    fn room_for(&self, allocation: &Allocation) -> Result<Option<DeviceId>, Error> {
        let roomiest = allocation.devices.iter().rev().max_by_key(|device| self.cards[device.0].free());
        let is_on_card = matches!(allocation.residence, Residence::Device | Residence::DevicePointer);
        let Some(&device) = roomiest.filter(|_| is_on_card) else {
            return Ok(None);
        };
        let card = &self.cards[device.0];
        let size = allocation.size as u64;
        if size > card.free() {
            return Err(Error::OutOfDeviceMemory {
                device: card.id.clone(),
                size,
                free: card.free(),
                total: card.total,
            });
        }
        Ok(Some(device))
    }

    fn storage(&mut self, allocation: &Allocation, host: Host) -> Result<Storage, Error> {
        let Allocation { size, residence, .. } = *allocation;
        if residence.is_addressed() {
            return match (host, residence == Residence::DevicePointer) {
                (Host::Address(at), true) => Ok(Storage::new(size, at, self.starts_undefined)?),
                (_, true) => Err(Error::Malformed("a device allocation lacks its address")),
                (Host::Address(at), false) => Ok(Storage::stand_in(size, at)?),
                (Host::Lent(loan), false) => {
                    let address = loan.address();
                    Ok(Storage::borrowed(loan, address))
                }
                (_, false) => Ok(Storage::shared(size)?),
            };
        }
        let is_narrow = allocation.devices.iter().any(|device| self.cards[device.0].is_narrow);
        let space = if is_narrow { &mut self.narrow } else { &mut self.wide };
        let address = space.take(size as u64).ok_or(Error::OutOfAddresses(size as u64))?;
        let storage = match (host, residence) {
            (Host::Lent(loan), _) => Ok(Storage::borrowed(loan, address)),
            (_, Residence::Host { .. }) => Storage::stand_in(size, address),
            _ => Storage::new(size, address, self.starts_undefined),
        };
        Ok(storage.inspect_err(|_| space.give_back(address))?)
    }

    pub fn view(&mut self, view: &View) -> Result<(), Error> {
        let &MemoryObject { region: ref parent, residence, root, has_copies, .. } = self.get(view.parent)?;
        if view.offset > parent.size || view.size > parent.size - view.offset {
            return Err(Error::Malformed("a view leaves its parent"));
        }
        let region = Region { offset: parent.offset + view.offset, size: view.size, ..parent.clone() };
        let region = restrict(region, view.access);
        self.insert(view.memory, MemoryObject { region, image: view.image, residence, root, has_copies })
    }

    fn insert(&mut self, memory: MemoryId, object: MemoryObject) -> Result<(), Error> {
        if object.image.is_some_and(|layout| layout.bytes() > object.region.size) {
            return Err(Error::Malformed("an image is larger than its memory"));
        }
        self.objects.insert(memory, object);
        Ok(())
    }

    /// Those of the allocations, oldest first.
    pub fn storages(&self) -> Vec<Arc<Storage>> {
        let mut roots = Vec::from_iter(self.objects.iter().filter(|&(&memory, object)| object.root == memory));
        roots.sort_by_key(|&(&memory, _)| memory);
        roots.into_iter().map(|(_, object)| object.region.storage.clone()).collect()
    }

    /// Returns its storage, unless it is a view.
    pub fn free(&mut self, memory: MemoryId) -> Result<Option<Arc<Storage>>, Error> {
        let storage = self.get(memory)?.region.storage.clone();
        self.objects.remove(&memory);
        self.pinned.remove(&(storage.as_ptr().addr(), memory));
        let Some(placement) = self.placements.remove(&memory) else { return Ok(None) };
        placement.devices().iter().for_each(|device| self.cards[device.0].give_back(storage.size() as u64));
        self.wide.give_back(storage.address());
        self.narrow.give_back(storage.address());
        Ok(Some(storage))
    }
}

fn restrict(region: Region, access: Access) -> Region {
    Region { readable: access != Access::WriteOnly, writable: access != Access::ReadOnly, ..region }
}
