//! The devices that HIP sees, and which of them each thread has chosen.

use crate::streams::Streams;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use wavegrind_machine::Profile;
use wavegrind_machine::profile::Family;
use wavegrind_runtime::{BlockInfo, Call, Context, Device, Platform, Result, codes};

/// The word that OpenCL's handles point at. The platform must be started with it, in case the program uses OpenCL too.
pub static HANDLE_HEADER: OnceLock<usize> = OnceLock::new();

thread_local! {
    static CHOSEN: Cell<usize> = const { Cell::new(0) };
}

/// The emulated devices that run HIP. They share one address space.
pub struct Cards {
    pub context: Arc<Context>,
    pub all: Vec<Card>,
}

pub struct Card {
    pub ordinal: usize,
    pub device: Arc<Device>,
    pub context: Arc<Context>,
    pub streams: Mutex<Streams>,
    /// The ordinals of the cards whose memory its kernels may reach.
    pub peers: Mutex<BTreeSet<usize>>,
    pub flags: AtomicU32,
}

pub fn runs_hip(profile: &Profile) -> bool {
    profile.driver.family == Family::Rocm && !profile.is_cpu() && profile.memory.address_bits == 64
}

/// The first call starts the platform. It fails unless some card runs HIP.
pub fn cards(call: &Call) -> Result<&'static Cards> {
    static CARDS: OnceLock<Cards> = OnceLock::new();
    let cards = CARDS.get_or_init(|| Cards::new(call));
    if cards.all.is_empty() {
        let error = error!(hipErrorNoDevice, "none of the emulated devices runs HIP, so nothing is checked");
        return Err(error.unsupported().help("choose a card that ROCm drives, as with --device gfx906"));
    }
    Ok(cards)
}

pub fn card(call: &Call, ordinal: i32) -> Result<&'static Card> {
    let all = &cards(call)?.all;
    let found = usize::try_from(ordinal).ok().and_then(|ordinal| all.get(ordinal));
    found.ok_or_else(|| {
        let error =
            error!(hipErrorInvalidDevice, "there is no device {ordinal}; hipGetDeviceCount gives {}", all.len());
        error.help("for more devices, list them, as with --device gfx906,gfx906")
    })
}

pub fn current(call: &Call) -> Result<&'static Card> {
    Ok(&cards(call)?.all[CHOSEN.get()])
}

impl Cards {
    fn new(call: &Call) -> Self {
        let platform = Platform::start(call, HANDLE_HEADER.get().copied().unwrap_or_default());
        let mut devices = platform.devices(codes::CL_DEVICE_TYPE_ALL).unwrap_or_default();
        devices.retain(|device| runs_hip(device.profile()));
        let context = Context::unlisted(devices.clone());
        let card = |(ordinal, device)| Card {
            ordinal,
            device,
            context: context.clone(),
            streams: Mutex::default(),
            peers: Mutex::default(),
            flags: AtomicU32::new(0),
        };
        Self { all: devices.into_iter().enumerate().map(card).collect(), context }
    }

    /// The card that was current when a block was made.
    pub fn owner(&self, block: &BlockInfo) -> &Card {
        self.all.iter().find(|card| card.owns(block)).unwrap_or(&self.all[0])
    }
}

impl Card {
    pub fn profile(&self) -> &'static Profile {
        self.device.profile()
    }

    pub fn choose(&self) {
        CHOSEN.set(self.ordinal);
    }

    pub fn owns(&self, block: &BlockInfo) -> bool {
        block.device.as_ref().is_some_and(|device| Arc::ptr_eq(device, &self.device))
    }
}
