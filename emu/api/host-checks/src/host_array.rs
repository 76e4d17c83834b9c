//! The program's memory behind a `CL_MEM_USE_HOST_PTR` object, of which a driver may keep a copy on the card.

mod aliasing;
pub(crate) mod device_copy;

pub(crate) use aliasing::Aliases;
pub use aliasing::check_aliasing;

use crate::process::{is_on, with_state};
use device_copy::DeviceCopy;
use wavegrind_command::Rect;
use wavegrind_findings::Kind;
use wavegrind_session::{Origin, current};

/// Sub-buffers share their parent's.
pub struct HostArray {
    /// By host address. An image leaves out the gaps between its rows.
    bytes: Rect,
    /// The call that made the object.
    origin: Origin,
    /// When that was, if aliasing is looked for.
    made: Option<u64>,
    copy: Option<DeviceCopy>,
}

impl HostArray {
    /// The bytes must be readable.
    pub fn new(bytes: Rect, origin: Origin) -> Self {
        let config = current().config();
        let made = config.checks.has(Kind::Aliasing).then(|| with_state(|state| state.aliases.add(bytes)));
        let copy = (config.strict && is_on()).then(|| {
            with_state(|state| {
                state.claims.make_way(&bytes.span());
                DeviceCopy::of(bytes)
            })
        });
        Self { bytes, origin, made, copy: copy.flatten() }
    }

    /// To be called as the object is deleted.
    pub fn forget(&self) {
        self.made.into_iter().for_each(|made| with_state(|state| state.aliases.remove(self.bytes, made)));
    }
}
