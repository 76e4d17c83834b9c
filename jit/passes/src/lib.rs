//! Analyses and optimisations that ready a kernel for wavefront execution.
//!
//! No pass removes, merges or reorders a memory access that a check could fault, so checks see the
//! source as it was written. No pass changes a result's bits.

mod address;
mod dead;
mod discards;
pub mod evaluate;
#[cfg(test)]
mod file_tests;
mod flatten;
mod flow;
mod fold;
mod hoist;
mod inline;
mod iterations;
mod legalize;
mod loop_form;
mod loops;
mod marks;
mod nans;
mod ordering;
pub mod pointer;
mod prepared;
mod promote;
mod provenance;
mod punning;
mod range;
mod read_only;
mod rewrite;
mod sites;
mod uniformity;
mod unroll;
mod wide;

pub use loops::{Loop, LoopId, Loops};
pub use prepared::{Indexing, Prepared};
pub use provenance::{Provenance, Roots};
pub use read_only::{Field, ReadOnly};
pub use sites::{Site, Sites, is_site};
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

/// Fails if the kernel is too large.
pub fn prepare(module: &Module, kernel: &Kernel, mode: Mode) -> Result<Prepared, String> {
    run_passes(module, kernel, mode, &mut |_, _| {})
}

/// Is told each pass's name and its output, whether or not the pass has changed anything. The file tests use it.
type AfterPass<'a> = &'a mut dyn FnMut(&'static str, &Function);

fn run_passes(module: &Module, kernel: &Kernel, mode: Mode, after: AfterPass) -> Result<Prepared, String> {
    let mut done = SecondaryMap::<FuncId, Option<Function>>::new();
    let order = inline::callees_first(module, kernel.function);
    let last_callers = inline::last_callers(module, &order);
    for id in order {
        let mut function = module.functions[id].clone();
        debug_assert_eq!(verify_function(module, &function), Ok(()));
        legalize::run(&mut function, module.target, mode);
        after("legalize", &function);
        let own_blocks = function.blocks.len();
        inline::run(&mut function, &done, &module.sources)?;
        if id == kernel.function {
            inline::return_at_exits(&mut function);
        }
        after("inline", &function);
        iterations::number_barriers(&mut function, own_blocks);
        after("number barriers", &function);
        // A long chain of calls would otherwise be held once for each link.
        inline::calls(&module.functions[id])
            .filter(|&callee| last_callers[callee] == Some(id))
            .for_each(|callee| done[callee] = None);
        optimize(&mut function, module, (id == kernel.function).then_some(kernel), mode, after);
        debug_assert_eq!(verify_function(module, &function), Ok(()), "{function}");
        done[id] = Some(function);
    }
    let function = done[kernel.function].take().expect("the kernel comes last");
    let prepared = for_wavefronts(function, module, kernel, mode, after);
    debug_assert_eq!(verify_function(module, &prepared.function), Ok(()), "{}", prepared.function);
    Ok(prepared)
}

fn simplify(function: &mut Function, after: AfterPass) {
    loop {
        Rewriter::new(function, &Cfg::new(function)).run(Rewriter::push);
        after("fold", function);
        let may_fold_more = flow::tidy(function);
        after("tidy control flow", function);
        if !may_fold_more {
            break;
        }
    }
    dead::remove(function);
    after("remove dead code", function);
}

/// `kernel` is given if the function is its own.
fn optimize(function: &mut Function, module: &Module, kernel: Option<&Kernel>, mode: Mode, after: AfterPass) {
    let promote = |function: &mut Function| {
        if module.guards_suspects {
            punning::guard(function, module, kernel);
        }
        promote::run(function, module.target, mode)
    };
    let run = |name, pass: &dyn Fn(&mut Function) -> bool, function: &mut Function, after: AfterPass| {
        let has_changed = pass(function);
        after(name, function);
        has_changed
    };
    run("tidy control flow", &flow::tidy, function, after);
    loop {
        while run("promote", &promote, function, after) {
            simplify(function, after);
        }
        if mode == Mode::Debug || !run("unroll", &unroll::run, function, after) {
            break;
        }
        simplify(function, after);
    }
    simplify(function, after);
    while mode == Mode::Optimize && run("flatten", &flatten::run, function, after) {
        simplify(function, after);
    }
}

fn for_wavefronts(mut function: Function, module: &Module, kernel: &Kernel, mode: Mode, after: AfterPass) -> Prepared {
    let cfg = Cfg::new(&function);
    marks::lift(&mut function, &cfg);
    discards::narrow_guards(&mut function);
    after("narrow guards", &function);
    nans::canonicalize(&mut function);
    after("canonicalize NaNs", &function);
    provenance::resolve_pointers(&mut function, module, kernel);
    after("resolve pointers", &function);
    let read_only = (mode == Mode::Optimize).then(|| read_only::run(&mut function, &cfg, module.target, kernel));
    after("share read-only memory", &function);
    hoist::add_prologue(&mut function);
    after("add the prologue", &function);
    let (cfg, loops) = loop_form::normalize(&mut function);
    after("normalize loops", &function);
    loop_form::close(&mut function, &cfg, &loops);
    after("close loops", &function);
    let mut uniformity = Uniformity::new(&function, &loops);
    loop_form::reopen_uniform(&mut function, &cfg, &loops, &uniformity);
    after("reopen uniform loops", &function);

    address::split_inductions(&mut function, &loops, &mut uniformity);
    after("split inductions", &function);
    Rewriter::new(&mut function, &cfg).within(&loops, &mut uniformity).run(|r, inst| {
        if !ordering::replace(r, &inst) {
            address::lower(r, inst);
        }
    });
    after("split addresses", &function);
    Rewriter::new(&mut function, &cfg).within(&loops, &mut uniformity).run(wide::lower);
    after("call wide functions", &function);
    dead::remove(&mut function);
    after("remove dead code", &function);
    hoist::run(&mut function, &loops, &uniformity);
    after("hoist", &function);
    Rewriter::new(&mut function, &cfg).within(&loops, &mut uniformity).run(Rewriter::push_unfolded);
    after("share hoisted values", &function);

    Prepared::new(function, cfg, loops, uniformity, read_only.unwrap_or_default())
}
