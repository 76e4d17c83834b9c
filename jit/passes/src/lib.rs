//! Analyses and optimisations that ready a kernel for wavefront execution.
//!
//! No pass removes, merges or reorders a memory access that a check could fault, so checks see the
//! source as it was written. No pass changes a result's bits.

mod address;
mod dead;
pub mod evaluate;
mod flatten;
mod flow;
mod fold;
mod hoist;
mod inline;
mod legalize;
mod loop_form;
mod loops;
mod nans;
mod ordering;
mod promote;
mod provenance;
mod range;
mod rewrite;
mod uniformity;
mod unroll;
mod wide;

pub use loops::{Loop, LoopId, Loops};
pub use provenance::{Provenance, Roots};
pub use uniformity::{Uniformity, is_end};
pub use wide::replaced_operation;

use cranelift_entity::SecondaryMap;
use rewrite::Rewriter;
use wavegrind_ir::*;

/// The most instructions that a kernel may have once its calls are inlined.
pub const MAX_INSTRUCTIONS: usize = 8_000_000;

/// How much of the source's structure to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Optimize,
    /// Every statement keeps its marker, and runs with the lanes that the source gives it.
    Statements,
    /// Every variable stays in memory, and every statement keeps its marker.
    Debug,
}

/// A kernel as one function without calls, in the form that the code generator needs:
///
/// - The entry block is a *prologue*: it holds values that are the same in every group of a launch.
/// - Loops are reducible, with one preheader and one latch. A value leaves a loop that lanes leave
///   at different times only as a block argument.
/// - An access takes a uniform pointer or an [`Op::Address`]. All other operands of accesses,
///   and those of varying library calls, are varying.
/// - A branch has two different targets.
pub struct Prepared {
    pub function: Function,
    pub cfg: Cfg,
    pub loops: Loops,
    pub uniformity: Uniformity,
    pub provenance: Provenance,
}

/// Fails if the kernel is too large.
pub fn prepare(module: &Module, kernel: &Kernel, mode: Mode) -> Result<Prepared, String> {
    let mut done = SecondaryMap::<FuncId, Option<Function>>::new();
    let order = inline::callees_first(module, kernel.function);
    let last_callers = inline::last_callers(module, &order);
    for id in order {
        let mut function = module.functions[id].clone();
        debug_assert_eq!(verify_function(module, &function), Ok(()));
        legalize::run(&mut function, module.target, mode);
        inline::run(&mut function, &done)?;
        // A long chain of calls would otherwise be held once for each link.
        inline::calls(&module.functions[id])
            .filter(|&callee| last_callers[callee] == Some(id))
            .for_each(|callee| done[callee] = None);
        optimize(&mut function, module.target, mode);
        debug_assert_eq!(verify_function(module, &function), Ok(()), "{function}");
        done[id] = Some(function);
    }
    let function = done[kernel.function].take().expect("the kernel comes last");
    let prepared = for_wavefronts(function, module, kernel);
    debug_assert_eq!(verify_function(module, &prepared.function), Ok(()), "{}", prepared.function);
    Ok(prepared)
}

fn simplify(function: &mut Function) {
    loop {
        Rewriter::new(function, &Cfg::new(function)).run(Rewriter::push);
        if !flow::tidy(function) {
            return dead::remove(function);
        }
    }
}

fn optimize(function: &mut Function, target: Target, mode: Mode) {
    flow::tidy(function);
    loop {
        while promote::run(function, target, mode) {
            simplify(function);
        }
        if mode == Mode::Debug || !unroll::run(function) {
            break;
        }
        simplify(function);
    }
    simplify(function);
    while mode == Mode::Optimize && flatten::run(function) {
        simplify(function);
    }
}

fn for_wavefronts(mut function: Function, module: &Module, kernel: &Kernel) -> Prepared {
    nans::canonicalize(&mut function);
    provenance::resolve_pointers(&mut function, module, kernel);
    hoist::add_prologue(&mut function);
    let (cfg, loops) = loop_form::normalize(&mut function);
    loop_form::close(&mut function, &cfg, &loops);
    let mut uniformity = Uniformity::new(&function, &loops);
    loop_form::reopen_uniform(&mut function, &cfg, &loops, &uniformity);

    address::split_inductions(&mut function, &loops, &mut uniformity);
    Rewriter::new(&mut function, &cfg).within(&loops, &mut uniformity).run(address::lower);
    Rewriter::new(&mut function, &cfg).within(&loops, &mut uniformity).run(wide::lower);
    dead::remove(&mut function);
    hoist::run(&mut function, &loops, &uniformity);
    Rewriter::new(&mut function, &cfg).within(&loops, &mut uniformity).run(Rewriter::push_unfolded);

    let provenance = Provenance::new(&function, &cfg);
    Prepared { function, cfg, loops, uniformity, provenance }
}
