//! What the checks are told of a command when it is enqueued.

use crate::HostArray;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::Rect;
use wavegrind_engine::Usage;
use wavegrind_session::Origin;

pub struct Plan {
    pub origin: Origin,
    pub purpose: Purpose,
    pub is_blocking: bool,
    pub uses: SmallVec<[Use; 2]>,
}

#[derive(PartialEq, Eq)]
pub enum Purpose {
    /// A transfer, a fill, or a command that touches no memory.
    Move,
    Map,
    Unmap,
    /// Its uses are all that it might touch.
    Launch {
        kernel: Arc<str>,
        work_items: u64,
    },
}

/// Whose memory a command uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// The host's side of a transfer.
    Program,
    /// A memory object that the host can reach with no mapping, and must leave to the commands that use it.
    Lent,
    /// Host or shared USM: as `Lent`, but a driver keeps no copy of it that could go stale.
    Unified,
    /// Any other memory object.
    Device,
}

#[derive(Clone)]
pub struct Use {
    pub home: Home,
    /// By host address.
    pub bytes: Rect,
    /// The address that the program's offsets count from.
    pub start: usize,
    /// All that we ourselves may touch to carry it out: for a memory object, its whole allocation.
    pub reach: Range<usize>,
    /// Whether nothing else lies between its last byte and the end of that page.
    pub is_padded: bool,
    pub writes: bool,
    /// What the command means to do. For a launch, what its kernel has the code to do.
    pub usage: Usage,
    /// If the object was made with `CL_MEM_USE_HOST_PTR`.
    pub array: Option<Arc<HostArray>>,
}

impl Plan {
    /// What messages call the command.
    pub(crate) fn name(&self) -> String {
        match &self.purpose {
            Purpose::Launch { kernel, .. } => format!("kernel `{}`", wavegrind_findings::text::demangle(kernel)),
            _ => self.origin.call.into(),
        }
    }

    pub(crate) fn is_launch(&self) -> bool {
        matches!(self.purpose, Purpose::Launch { .. })
    }

    /// Whether it is a read or a write between an object and that object's own host memory.
    pub(crate) fn transfers_in_place(&self, object: &Use) -> bool {
        let is_its_memory = |used: &Use| used.home == Home::Program && used.bytes.span() == object.bytes.span();
        self.purpose == Purpose::Move && self.uses.iter().any(is_its_memory)
    }

    pub(crate) fn kernel(&self) -> Option<String> {
        if let Purpose::Launch { kernel, .. } = &self.purpose { Some(kernel.to_string()) } else { None }
    }
}
