//! Emits a plan as Cranelift IR.

mod arith;
mod call;
mod control;
mod lanes;
mod reach;
mod scalars;
mod solo;
mod wide;

use crate::shadow_call::ShadowCall;
use crate::wide::Loops;
use crate::{Binding, Plan, Taint, abi};
use arith::Shadowed;
use cranelift::codegen::ir::{self as cl, InstBuilder, MemFlagsData, types};
use cranelift::codegen::isa::TargetFrontendConfig;
use cranelift::prelude::{AbiParam, FunctionBuilder, FunctionBuilderContext, JumpTableData};
use rustc_hash::FxHashMap;
use std::sync::atomic::AtomicBool;
use wavegrind_ir::Value;

struct Emitter<'a, 'f> {
    b: FunctionBuilder<'f>,
    plan: &'a Plan,
    taint: &'a Taint,
    bindings: &'a [Binding],
    reached: &'a [AtomicBool],
    /// A recent copy of the pinned register, which always holds it.
    frame: cl::Value,
    /// The lanes that are running.
    mask: cl::Value,
    /// The uniform values and masks that this phase has in registers.
    scalars: FxHashMap<Value, Shadowed>,
    exit: cl::Block,
    /// By resume point.
    resumes: Vec<Option<cl::Block>>,
    signatures: FxHashMap<(Vec<cl::Type>, Option<cl::Type>), cl::SigRef>,
    #[expect(clippy::vec_box, reason = "the code holds their addresses")]
    shadow_calls: Vec<Box<ShadowCall>>,
    wide: Loops<'a>,
    wide_text: cl::FuncRef,
}

/// What the function points at.
pub struct Emitted {
    #[expect(clippy::vec_box, reason = "the code holds their addresses")]
    pub shadow_calls: Vec<Box<ShadowCall>>,
    pub wide_text: Vec<u8>,
}

/// Fills `function` with an [`abi::Entry`]. `wide_text` is how it refers to its wide loops.
pub fn emit(
    function: &mut cl::Function,
    wide_text: cl::FuncRef,
    config: TargetFrontendConfig,
    plan: &Plan,
    taint: &Taint,
    bindings: &[Binding],
    reached: &[AtomicBool],
) -> Emitted {
    function.signature.params = [types::I64, types::I64, types::I64, types::I32].map(AbiParam::new).into();
    function.signature.returns = vec![AbiParam::new(types::I32)];
    let mut scratch = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(function, &mut scratch);
    let [entry, dispatch, exit] = [(); 3].map(|()| b.create_block());
    b.append_block_params_for_function_params(entry);
    let &[context, frame, mask, resume] = b.block_params(entry) else { unreachable!("there are four parameters") };
    b.switch_to_block(entry);
    let saved = b.ins().get_pinned_reg(types::I64);
    b.ins().store(MemFlagsData::trusted(), saved, frame, abi::SAVED_REGISTER as i32);
    b.ins().store(MemFlagsData::trusted(), context, frame, abi::CONTEXT as i32);
    b.ins().store(MemFlagsData::trusted(), mask, frame, abi::MASK as i32);
    b.ins().set_pinned_reg(frame);
    b.ins().jump(dispatch, &[]);
    b.func.layout.append_block(dispatch);

    let mut emitter = Emitter {
        b,
        plan,
        taint,
        bindings,
        reached,
        frame,
        mask,
        scalars: FxHashMap::default(),
        exit,
        resumes: vec![None; abi::resume_point(plan.prepared.sites.len()) as usize],
        signatures: FxHashMap::default(),
        shadow_calls: Vec::new(),
        wide: Loops::new(plan, taint, bindings),
        wide_text,
    };
    let finish = emitter.blocks();

    let Emitter { mut b, resumes, shadow_calls, wide, .. } = emitter;
    b.switch_to_block(exit);
    let frame = b.ins().get_pinned_reg(types::I64);
    let saved = b.ins().load(types::I64, MemFlagsData::trusted(), frame, abi::SAVED_REGISTER as i32);
    let status = b.ins().load(types::I32, MemFlagsData::trusted(), frame, abi::RESULT as i32);
    b.ins().set_pinned_reg(saved);
    b.ins().return_(&[status]);
    b.switch_to_block(dispatch);
    let unknown = b.func.dfg.block_call(finish, &[]);
    let target = |block: Option<cl::Block>| block.map_or(unknown, |block| b.func.dfg.block_call(block, &[]));
    let targets: Vec<_> = resumes.into_iter().map(target).collect();
    let table = b.create_jump_table(JumpTableData::new(unknown, &targets));
    b.ins().br_table(resume, table);
    b.seal_all_blocks();
    b.finalize(config);
    Emitted { shadow_calls, wide_text: wide.into_bytes() }
}

impl Emitter<'_, '_> {
    fn refresh_frame(&mut self) {
        self.frame = self.b.ins().get_pinned_reg(types::I64);
    }

    fn load(&mut self, ty: cl::Type, offset: u32) -> cl::Value {
        self.b.ins().load(ty, MemFlagsData::trusted(), self.frame, offset as i32)
    }

    fn store(&mut self, value: cl::Value, offset: u32) {
        self.b.ins().store(MemFlagsData::trusted(), value, self.frame, offset as i32);
    }

    fn word(&mut self, bits: u64) -> cl::Value {
        self.b.ins().iconst(types::I64, bits as i64)
    }

    fn address(&mut self, offset: u32) -> cl::Value {
        let offset = self.word(offset.into());
        self.b.ins().iadd(self.frame, offset)
    }

    /// Sets the mask for the block that is entered next.
    fn pass_mask(&mut self, mask: cl::Value) {
        self.store(mask, abi::MASK);
    }

    /// Starts a block at which nothing is in registers.
    fn enter(&mut self, block: cl::Block) {
        self.b.switch_to_block(block);
        self.refresh_frame();
        self.mask = self.load(types::I64, abi::MASK);
        self.scalars.clear();
    }

    /// Emits `body`, to be run only if `condition` is not zero.
    fn when(&mut self, condition: cl::Value, rare: bool, body: impl FnOnce(&mut Self)) {
        let then = self.b.create_block();
        let after = self.b.create_block();
        if rare {
            self.b.set_cold_block(then);
        }
        self.b.ins().brif(condition, then, &[], after, &[]);
        self.b.switch_to_block(then);
        let known = (self.scalars.clone(), self.frame);
        body(self);
        (self.scalars, self.frame) = known;
        self.b.ins().jump(after, &[]);
        self.b.switch_to_block(after);
    }
}
