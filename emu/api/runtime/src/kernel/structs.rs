//! Has the structs that a kernel takes compared with the host's.

use super::{BuiltKernel, Kernel};
use crate::Call;
use crate::platform::platform;
use wavegrind_command::Argument;
use wavegrind_findings::Kind;
use wavegrind_host_checks::{StructArgument, record_of};
use wavegrind_session::current;

impl Kernel {
    /// Each parameter is looked at once for each size of its argument, whichever kernel object has it.
    pub(crate) fn check_structs(&self, call: &Call, built: &BuiltKernel, arguments: &[Argument]) {
        let kernel = built.declaration();
        for (index, _) in kernel.params.iter().enumerate().filter(|(_, param)| record_of(param).is_some()) {
            let size = match arguments[index] {
                Argument::Bytes(ref bytes) => bytes.len(),
                Argument::Memory { memory, offset } => {
                    platform().machine.region(memory).map_or(0, |region| region.size - offset)
                }
                _ => 0,
            };
            let is_wanted = size > 0 && current().config().checks_for(&self.name).has(Kind::ArgumentMismatch);
            let compared = (built.index, index, size, call.origin().test());
            if !is_wanted || !built.executable.compared_structs.lock().insert(compared) {
                continue;
            }
            let origins = Vec::from_iter(self.users.origin_of(index).into_iter().chain([call.origin()]));
            let argument = StructArgument { module: &built.executable.module, kernel, index, size: size as u64 };
            if let Some(finding) = argument.check(&origins) {
                let source = built.executable.source_of(&finding);
                origins[0].report_in_source(finding, source);
            }
        }
    }
}
