//! `cl_amd_bus_addressable_memory` (DirectGMA): one card writes another's buffer, and then raises its marker.

use crate::{Error, Event, HostPointer, Memory, Result};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use wavegrind_command::MemoryId;
use wavegrind_machine::Profile;

const EXTENSION: &str = "cl_amd_bus_addressable_memory";
const PAGE: u64 = 4096;
/// Where bus addresses start.
const APERTURE: u64 = 0xe0_0000_0000;

/// A `cl_bus_address_amd`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BusAddress {
    surface: u64,
    marker: u64,
}

/// The buffers that have been made resident.
#[derive(Default)]
pub struct Bus(Mutex<State>);

#[derive(Default)]
struct State {
    surfaces: Vec<Surface>,
    /// How much of the aperture has been given out. Addresses are never used twice.
    used: u64,
}

struct Surface {
    id: MemoryId,
    buffer: Weak<Memory>,
    address: BusAddress,
    marker: Arc<Marker>,
}

/// What an external buffer reaches.
pub struct Window {
    pub buffer: Arc<Memory>,
    pub offset: usize,
    /// `None` if the program gave no marker's address.
    pub marker: Option<Arc<Marker>>,
}

/// A number that one card writes and another waits for.
#[derive(Default)]
pub struct Marker(Mutex<MarkerState>);

#[derive(Default)]
struct MarkerState {
    value: u32,
    /// Each event completes once the value is at least its number.
    waiting: Vec<(u32, Arc<Event>)>,
}

pub fn check_supported<'a>(mut cards: impl Iterator<Item = &'a Profile>, refusal: impl Fn() -> Error) -> Result<()> {
    match cards.find(|card| !card.has_extension(EXTENSION)) {
        Some(card) => Err(refusal().note(format!("{} lacks {EXTENSION}, which Catalyst's cards have", card.id))),
        None => Ok(()),
    }
}

impl Bus {
    /// Gives a buffer its addresses, unless it has them.
    pub fn make_resident(&self, buffer: &Arc<Memory>) -> BusAddress {
        let mut state = self.0.lock();
        if let Some(known) = state.surfaces.iter().find(|surface| surface.id == buffer.id) {
            return known.address;
        }
        let surface = APERTURE + state.used;
        let size = (buffer.size as u64).next_multiple_of(PAGE);
        let address = BusAddress { surface, marker: surface + size };
        state.used += size + PAGE;
        state.surfaces.push(Surface { id: buffer.id, buffer: Arc::downgrade(buffer), address, marker: Arc::default() });
        address
    }

    pub fn forget(&self, id: MemoryId) {
        self.0.lock().surfaces.retain(|surface| surface.id != id);
    }

    /// `None` until the buffer is resident.
    pub fn marker(&self, id: MemoryId) -> Option<Arc<Marker>> {
        self.0.lock().surfaces.iter().find(|surface| surface.id == id).map(|surface| surface.marker.clone())
    }

    /// `host` points to a [`BusAddress`].
    pub fn open(&self, host: HostPointer, size: usize) -> Result<Window> {
        let (words, _) = host.bytes(size_of::<BusAddress>()).as_chunks();
        let [start, marker] = [words[0], words[1]].map(u64::from_ne_bytes);
        ensure!(start.is_multiple_of(PAGE), CL_INVALID_HOST_PTR, "the bus address {start:#x} is not aligned to 4 KiB");
        let window = self.0.lock().window(start, marker).ok_or_else(|| {
            error!(CL_INVALID_HOST_PTR, "no emulated card has a resident buffer at the bus address {start:#x}")
                .help("take the addresses from clEnqueueMakeBuffersResidentAMD; other PCIe devices are not emulated")
        })?;
        let is_known = marker == 0 || window.marker.is_some();
        ensure!(is_known, CL_INVALID_HOST_PTR, "no resident buffer has its marker at the bus address {marker:#x}");
        let room = window.buffer.size.saturating_sub(window.offset);
        ensure!(size <= room, CL_INVALID_BUFFER_SIZE, "the size is {size}, and {room} bytes follow that bus address");
        Ok(window)
    }
}

impl State {
    /// The caller must unlock the bus before it drops the window, which may be the buffer's last owner.
    fn window(&self, start: u64, marker: u64) -> Option<Window> {
        let found =
            self.surfaces.iter().find(|known| (known.address.surface..known.address.marker).contains(&start))?;
        let marker =
            self.surfaces.iter().find(|known| known.address.marker == marker).map(|known| known.marker.clone());
        Some(Window { buffer: found.buffer.upgrade()?, offset: (start - found.address.surface) as usize, marker })
    }
}

impl Marker {
    pub fn write(&self, value: u32) {
        let mut state = self.0.lock();
        state.value = value;
        let reached: Vec<_> = state.waiting.extract_if(.., |(wanted, _)| *wanted <= value).collect();
        drop(state);
        reached.into_iter().for_each(|(_, gate)| gate.open());
    }

    pub fn open_at(&self, value: u32, gate: Arc<Event>) {
        let mut state = self.0.lock();
        if state.value < value {
            return state.waiting.push((value, gate));
        }
        drop(state);
        gate.open();
    }
}
