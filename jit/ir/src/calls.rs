//! Refuses the call graphs that cannot be inlined: recursive ones, and those that would grow too large.

use crate::{FuncId, Module, Op};
use rustc_hash::FxHashMap;
use wavegrind_source::Diagnostics;

/// The most instructions that a kernel may have with each call replaced by its callee, before any is optimised.
const MAX_INLINED_SIZE: usize = 4_000_000;

/// `why_no_recursion` completes "this call is recursive, which".
pub fn check_calls(module: &Module, why_no_recursion: &str, diagnostics: &mut Diagnostics) {
    let calls_of = |caller: FuncId| {
        let insts = module.functions[caller].blocks.values().flat_map(|block| &block.insts);
        insts.filter_map(|inst| if let Op::Call(callee) = inst.op { Some((callee, inst.origin.span)) } else { None })
    };
    // A function's inlined size is `None` while it is on the path.
    let mut sizes = FxHashMap::<FuncId, Option<usize>>::default();
    for kernel in &module.kernels {
        let mut path = vec![(kernel.function, calls_of(kernel.function))];
        while let Some((caller, rest)) = path.last_mut() {
            let Some((callee, span)) = rest.next() else {
                let own = module.functions[*caller].blocks.values().map(|block| block.insts.len() + 1);
                let inlined = calls_of(*caller).filter_map(|(callee, _)| sizes[&callee]);
                sizes.insert(*caller, Some(own.chain(inlined).fold(0, usize::saturating_add)));
                path.pop();
                continue;
            };
            match sizes.get(&callee) {
                None => {
                    sizes.insert(callee, None);
                    path.push((callee, calls_of(callee)));
                }
                Some(None) => {
                    let name = &module.functions[callee].name;
                    diagnostics.error(span, format!("this call of '{name}' is recursive, which {why_no_recursion}"));
                }
                Some(Some(_)) => {}
            }
        }
        if sizes[&kernel.function] > Some(MAX_INLINED_SIZE) {
            let name = &kernel.name;
            let message = format!("'{name}' has more than {MAX_INLINED_SIZE} instructions once its calls are inlined");
            diagnostics.error(module.functions[kernel.function].span, message);
        }
    }
}
