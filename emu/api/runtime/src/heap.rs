//! Blocks: memory that the program names by pointers, whichever part of the API has allocated it.

use crate::handle::{self, Identity, object};
use crate::mappings::OpenMappings;
use crate::platform::platform;
use crate::{Call, Device, Error, Event, Handle, HostPointer, Object, Result, checks, host};
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};
use wavegrind_command::{Access, Allocation, Command, DeviceId, Mapping, MemoryId, Residence};
use wavegrind_host_checks::{BlockFamily, Reservation, Users};
use wavegrind_machine::Host;
use wavegrind_session::Origin;

/// How many freed blocks are remembered, and how many addresses they may keep from being used again.
const QUARANTINED_BLOCKS: usize = 1024;
const QUARANTINED_BYTES: usize = 16 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    Svm {
        fine_grain: bool,
    },
    /// In the host's memory, where all devices reach it.
    Host,
    /// On one device. The host cannot reach it, and it starts undefined.
    Device,
    /// It moves to whoever uses it.
    Shared,
}

impl BlockKind {
    pub(crate) fn family(self) -> BlockFamily {
        if matches!(self, Self::Svm { .. }) { BlockFamily::Svm } else { BlockFamily::Usm }
    }

    /// Whether the host can see a command's effect on it with no call.
    pub(crate) fn is_open_to_host(self) -> bool {
        self.residence() == Residence::Shared { fine_grain: true }
    }

    fn residence(self) -> Residence {
        match self {
            Self::Svm { fine_grain } => Residence::Shared { fine_grain },
            Self::Host | Self::Shared => Residence::Shared { fine_grain: true },
            Self::Device => Residence::DevicePointer,
        }
    }
}

/// An allocation that has passed validation.
pub(crate) struct BlockRequest {
    pub kind: BlockKind,
    pub size: usize,
    pub access: Access,
    /// The devices that it may take room on.
    pub devices: Vec<DeviceId>,
    /// The one that the program has named, or that was current.
    pub device: Option<Arc<Device>>,
    /// The API's own, which mean nothing here.
    pub flags: u64,
    /// Whether it is a leak if it outlasts the program.
    pub must_be_freed: bool,
}

pub(crate) struct Block {
    pub id: MemoryId,
    pub kind: BlockKind,
    pub start: usize,
    pub size: usize,
    /// Where its bytes are in this process, which for a device allocation is not where the program's pointers lead.
    pub host_address: usize,
    pub device: Option<Arc<Device>>,
    pub flags: u64,
    pub users: Users,
    pub mappings: Mutex<OpenMappings<Mapping>>,
    /// The commands that may use it. Some have ended.
    commands: Mutex<Vec<Weak<Event>>>,
    /// `None` for SVM and for the program's own memory.
    reservation: Option<Arc<Reservation>>,
    /// `None` unless it must be freed.
    lease: Option<Handle<Lease>>,
    freed_by: OnceLock<Origin>,
}

/// Stands for a block in the table of handles until it is freed, so that the leak check sees it.
struct Lease {
    identity: Identity,
}

object!(Lease, "USM block", CL_INVALID_VALUE, UntilFreed);

impl Block {
    /// The addresses of the pointers that count as its own. An array that counts from 1 starts before its block.
    fn surroundings(&self) -> Range<usize> {
        self.reservation.as_ref().map_or(self.start..self.start + self.size + 1, |own| own.pages())
    }

    /// Whether the addresses just outside it are no other memory's.
    pub fn has_margins(&self) -> bool {
        self.reservation.is_some()
    }

    pub fn contains(&self, address: usize) -> bool {
        (self.start..self.start + self.size).contains(&address)
    }

    pub fn note_command(&self, event: &Arc<Event>) {
        let mut commands = self.commands.lock();
        if commands.len() == commands.capacity() {
            commands.retain(|command| command.strong_count() > 0);
            let kept = commands.len();
            commands.reserve(kept);
        }
        commands.push(Arc::downgrade(event));
    }

    /// Waits for the commands that may use it.
    pub fn finish(&self, call: &Call) {
        let commands = std::mem::take(&mut *self.commands.lock());
        commands.iter().filter_map(Weak::upgrade).filter(|event| !event.has_ended()).for_each(|event| event.wait(call));
        self.users.observe_end();
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        checks::forget(self.id);
        let call = if self.kind.family() == BlockFamily::Svm { "clSVMFree" } else { "clReleaseContext" };
        platform().discard(self.freed_by.get().map_or(call, |origin| origin.call), &Command::Free(self.id));
        if let Some((reservation, origin)) = self.reservation.as_ref().zip(self.freed_by.take()) {
            reservation.ban_as_freed(origin);
        }
    }
}

/// A block that has been freed, and whose addresses nothing else can have.
#[derive(Clone)]
pub(crate) struct FreedBlock {
    reservation: Arc<Reservation>,
    call: &'static str,
    noun: &'static str,
}

impl FreedBlock {
    pub fn describe(&self) -> String {
        format!("a {}-byte {} that {} has freed", self.reservation.size(), self.noun, self.call)
    }

    pub fn error(&self) -> Error {
        error!(CL_INVALID_VALUE, "a pointer is into {}", self.describe()).after_release()
    }
}

/// A context's blocks.
#[derive(Default)]
pub(crate) struct Heap(Mutex<Index>);

/// Each map is by the first address of a block's surroundings.
#[derive(Default)]
struct Index {
    live: BTreeMap<usize, Arc<Block>>,
    freed: BTreeMap<usize, FreedBlock>,
    /// The keys of those, oldest first.
    quarantine: VecDeque<usize>,
    quarantined_bytes: usize,
}

impl Index {
    fn quarantine(&mut self, block: FreedBlock) {
        let first = block.reservation.pages().start;
        self.quarantined_bytes += block.reservation.size();
        self.freed.insert(first, block);
        self.quarantine.push_back(first);
        while self.quarantine.len() > QUARANTINED_BLOCKS || self.quarantined_bytes > QUARANTINED_BYTES {
            let Some(oldest) = self.quarantine.pop_front().and_then(|first| self.freed.remove(&first)) else { return };
            self.quarantined_bytes -= oldest.reservation.size();
        }
    }
}

impl Heap {
    /// Returns the pointer for the program.
    pub fn allocate(&self, call: &Call, request: BlockRequest) -> Result<*mut u8> {
        let BlockRequest { kind, size, .. } = request;
        let reserve = || {
            Reservation::new(size).map(Arc::new).map_err(|error| {
                error!(CL_OUT_OF_HOST_MEMORY, "cannot reserve {size} bytes of addresses: {error}").expected()
            })
        };
        let reservation = (kind.family() == BlockFamily::Usm).then(reserve).transpose()?;
        let memory = match &reservation {
            Some(own) if kind == BlockKind::Device => Host::Address(own.start().addr() as u64),
            Some(own) => Host::Lent(host::lend(own)),
            None => Host::None,
        };
        self.add(call, request, memory, reservation)
    }

    /// Makes a block of the program's own memory.
    pub fn adopt(&self, call: &Call, start: HostPointer, request: BlockRequest) -> Result<()> {
        let memory = Host::Lent(start.lend(request.size));
        self.add(call, request, memory, None).map(drop)
    }

    fn add(
        &self,
        call: &Call,
        request: BlockRequest,
        memory: Host,
        reservation: Option<Arc<Reservation>>,
    ) -> Result<*mut u8> {
        let BlockRequest { kind, size, access, devices, device, flags, must_be_freed } = request;
        let id = MemoryId(platform().new_id());
        let residence = kind.residence();
        let allocation = Allocation { memory: id, devices, size, access, residence, image: None, contents: None };
        platform().execute_in(call, &Command::Allocate(allocation), memory)?;
        let bytes = platform().machine.host_pointer(id)?;
        let start = reservation.as_ref().map_or(bytes, |own| own.start());
        if let Some(own) = reservation.as_ref().filter(|_| kind == BlockKind::Device) {
            own.ban_as_device_memory(call.origin());
        }
        let block = Block {
            id,
            kind,
            start: start.addr(),
            size,
            host_address: bytes.addr(),
            device,
            flags,
            users: Users::default(),
            mappings: Mutex::default(),
            commands: Mutex::default(),
            lease: must_be_freed.then(|| handle::create(call, |identity| Lease { identity }).handle()),
            reservation,
            freed_by: OnceLock::new(),
        };
        self.0.lock().live.insert(block.surroundings().start, Arc::new(block));
        Ok(start)
    }

    /// The block that an address points into or near, and the offset in it, which before the start wraps round.
    pub fn find(&self, address: usize) -> Option<(Arc<Block>, usize)> {
        let index = self.0.lock();
        let (_, block) = index.live.range(..=address).next_back()?;
        block.surroundings().contains(&address).then(|| (block.clone(), address.wrapping_sub(block.start)))
    }

    pub fn find_freed(&self, address: usize) -> Option<FreedBlock> {
        let index = self.0.lock();
        let (_, block) = index.freed.range(..=address).next_back()?;
        block.reservation.pages().contains(&address).then(|| block.clone())
    }

    /// Oldest first, which unlike their addresses is the same in every run.
    pub fn all(&self) -> Vec<Arc<Block>> {
        let mut blocks = Vec::from_iter(self.0.lock().live.values().cloned());
        blocks.sort_by_key(|block| block.id);
        blocks
    }

    /// The block of this family that starts at a pointer.
    pub fn starting_at(&self, pointer: HostPointer, family: BlockFamily) -> Option<Arc<Block>> {
        let (block, offset) = self.find(pointer.address())?;
        (offset == 0 && block.kind.family() == family).then_some(block)
    }

    /// Commands that use the block keep it until they end.
    pub fn remove(&self, block: &Block) {
        let removed = self.0.lock().live.remove(&block.surroundings().start);
        drop(removed);
    }

    /// As [`Self::remove`], for a call that must have waited for those commands.
    pub fn free(&self, call: &Call, block: &Block) -> Result<()> {
        block.users.check_free(block.kind.family(), || call.origin());
        self.remove(block);
        if let Some(reservation) = block.reservation.clone() {
            block.freed_by.get_or_init(|| call.origin());
            self.0.lock().quarantine(FreedBlock { reservation, call: call.name(), noun: call.api.block });
        }
        block.lease.map_or(Ok(()), |lease| lease.release(call))
    }
}
