//! Machine code for one variant of a kernel.
#![allow(unsafe_code)]

use crate::abi::{Entry, Handler, Opener};
use crate::emit::{self, Emitted};
use crate::shadow_call::ShadowCall;
use crate::wide::Loops;
use crate::{Plan, Taint, target};
use cranelift_jit::JITModule;
use cranelift_module::Module;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// How generated code calls one site.
#[derive(Clone, Copy)]
pub struct Binding {
    pub handler: Handler,
    /// Only called for loads.
    pub opener: Opener,
    pub data: *const c_void,
    /// For a load, which generated code makes by itself if its allocation's [view](crate::abi::view) has none of these
    /// watchers and one of these roots.
    pub watchers: u32,
    pub roots: u64,
    /// Whether the handler may stop the wavefront in this variant.
    pub stops: bool,
    /// Whether a wavefront may resume after this site in this variant.
    pub resumes: bool,
}

/// A flag for each of a module's marks, which generated code sets.
pub type Reached = Arc<[AtomicBool]>;

pub struct Code {
    module: ManuallyDrop<JITModule>,
    entry: Entry,
    #[expect(clippy::vec_box, reason = "the code holds their addresses")]
    _shadow_calls: Vec<Box<ShadowCall>>,
    _reached: Reached,
}

// SAFETY: once compiled, the module is only touched to free it.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Code {
    /// `bindings` has an entry for each of the plan's sites.
    pub fn compile(plan: &Plan, taint: &Taint, bindings: &[Binding], reached: Reached) -> Result<Self, String> {
        let mut module = target::new_module()?;
        let mut context = module.make_context();
        let failed = |error| format!("cannot compile `{}`: {error:?}", plan.function().name);
        let loops = module.declare_anonymous_function(&module.make_signature()).map_err(failed)?;
        let reference = module.declare_func_in_func(loops, &mut context.func);
        // The module may place them any distance apart.
        context.func.dfg.ext_funcs[reference].colocated = false;
        let Emitted { shadow_calls, wide_text } =
            emit::emit(&mut context.func, reference, module.target_config(), plan, taint, bindings, &reached);
        module.define_function_bytes(loops, Loops::ALIGN, &wide_text, &[]).map_err(failed)?;
        let id = module.declare_anonymous_function(&context.func.signature).map_err(failed)?;
        module.define_function(id, &mut context).map_err(failed)?;
        module.finalize_definitions().map_err(failed)?;
        // SAFETY: the function was emitted with `Entry`'s signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        Ok(Self { module: ManuallyDrop::new(module), entry, _shadow_calls: shadow_calls, _reached: reached })
    }

    /// Valid while this code and the bindings' data live.
    #[inline]
    pub fn entry(&self) -> Entry {
        self.entry
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: whoever runs the code holds it, so none is running.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}
