//! The instructions of work-groups and sub-groups, as calls of OpenCL C's functions.

use crate::Instruction;
use crate::reader::Reader;
use anyhow::{Context, Result, bail, ensure};
use spirv::{GroupOperation, Op, Scope};
use wavegrind_builtins::WAIT_FOR_WIDE_EVENTS;
use wavegrind_ir::{Binary, CType, Compare, Scalar};
use wavegrind_lowlevel::{self as low, Id, MemoryAccess, types};

const WORK_GROUP: &str = "work_group";

/// A reduction or a scan.
struct Fold {
    /// How it combines values, as the end of its function's name says.
    combine: &'static str,
    is_signed: bool,
    /// Whether only some lanes may call it.
    is_non_uniform: bool,
}

fn fold(op: Op) -> Option<Fold> {
    use Op::*;
    let (combine, is_non_uniform) = match op {
        GroupIAdd | GroupFAdd => ("add", false),
        GroupIMulKHR | GroupFMulKHR => ("mul", false),
        GroupUMin | GroupSMin | GroupFMin => ("min", false),
        GroupUMax | GroupSMax | GroupFMax => ("max", false),
        GroupBitwiseAndKHR => ("and", false),
        GroupBitwiseOrKHR => ("or", false),
        GroupBitwiseXorKHR => ("xor", false),
        GroupLogicalAndKHR => ("logical_and", false),
        GroupLogicalOrKHR => ("logical_or", false),
        GroupLogicalXorKHR => ("logical_xor", false),
        GroupNonUniformIAdd | GroupNonUniformFAdd => ("add", true),
        GroupNonUniformIMul | GroupNonUniformFMul => ("mul", true),
        GroupNonUniformUMin | GroupNonUniformSMin | GroupNonUniformFMin => ("min", true),
        GroupNonUniformUMax | GroupNonUniformSMax | GroupNonUniformFMax => ("max", true),
        GroupNonUniformBitwiseAnd => ("and", true),
        GroupNonUniformBitwiseOr => ("or", true),
        GroupNonUniformBitwiseXor => ("xor", true),
        GroupNonUniformLogicalAnd => ("logical_and", true),
        GroupNonUniformLogicalOr => ("logical_or", true),
        GroupNonUniformLogicalXor => ("logical_xor", true),
        _ => return None,
    };
    let is_signed = matches!(op, GroupSMin | GroupSMax | GroupNonUniformSMin | GroupNonUniformSMax);
    Some(Fold { combine, is_signed, is_non_uniform })
}

/// The end of the name of a function that takes the operands after the scope as they are.
fn direct(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll => "all",
        Op::GroupAny => "any",
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        _ => return None,
    })
}

impl Reader<'_, '_> {
    /// The start of the names of the functions for this execution scope.
    pub fn group_prefix(&self, scope: u32) -> Result<&'static str> {
        match self.known_bits(scope).and_then(|scope| Scope::from_u32(scope as u32)) {
            Some(Scope::Workgroup) => Ok(WORK_GROUP),
            Some(Scope::Subgroup) => Ok("sub_group"),
            Some(other) => bail!("the execution scope {other:?} is not supported"),
            None => bail!("its execution scope is no constant"),
        }
    }

    pub fn group(&mut self, op: Op, inst: Instruction, ty: &CType) -> Result<Option<Id>> {
        let scoped =
            |this: &Self, name: &str| Ok::<_, anyhow::Error>(format!("{}_{name}", this.group_prefix(inst.word(2)?)?));
        let (name, args) = match op {
            _ if let Some(name) = direct(op) => (scoped(self, name)?, self.operands(inst, 3)?),
            _ if let Some(fold) = fold(op) => self.reduction(fold, inst, ty)?,
            Op::GroupBroadcast => {
                let source = self.operand(inst, 4)?;
                let ids = match *self.writer.ty(source) {
                    CType::Vector(_, count) => {
                        (0..count.into()).map(|axis| self.writer.extract(source, axis)).collect::<Result<_>>()?
                    }
                    _ => vec![source],
                };
                (scoped(self, "broadcast")?, [vec![self.operand(inst, 3)?], ids].concat())
            }
            Op::GroupNonUniformBallotBitCount => {
                let names = ["ballot_bit_count", "ballot_inclusive_scan", "ballot_exclusive_scan"];
                (
                    scoped(self, names.get(inst.word(3)? as usize).context("its operation is unknown")?)?,
                    self.operands(inst, 4)?,
                )
            }
            Op::GroupAsyncCopy => {
                ensure!(self.group_prefix(inst.word(2)?)? == WORK_GROUP, "a sub-group's copy is not supported");
                let args = self.operands(inst, 3)?;
                let event = self.writer.builtin("async_work_group_strided_copy", &args, types::UINT);
                return Ok(Some(self.writer.convert(event, ty.clone())));
            }
            Op::SubgroupShuffleINTEL => ("sub_group_shuffle".into(), self.operands(inst, 2)?),
            Op::SubgroupShuffleXorINTEL => ("sub_group_shuffle_xor".into(), self.operands(inst, 2)?),
            Op::SubgroupShuffleDownINTEL | Op::SubgroupShuffleUpINTEL => {
                return self.shuffle_two(op, inst, ty).map(Some);
            }
            Op::SubgroupBlockReadINTEL => return self.read_block(inst, ty).map(Some),
            _ => return Ok(None),
        };
        Ok(Some(self.writer.builtin(&name, &args, ty.clone())))
    }

    fn reduction(&mut self, fold: Fold, inst: Instruction, ty: &CType) -> Result<(String, Vec<Id>)> {
        let Fold { combine, is_signed, is_non_uniform } = fold;
        let prefix = self.group_prefix(inst.word(2)?)?;
        let callers = if is_non_uniform { "non_uniform_" } else { "" };
        let name = match GroupOperation::from_u32(inst.word(3)?) {
            Some(GroupOperation::Reduce) => format!("{prefix}_{callers}reduce_{combine}"),
            Some(GroupOperation::InclusiveScan) => format!("{prefix}_{callers}scan_inclusive_{combine}"),
            Some(GroupOperation::ExclusiveScan) => {
                // It would be widened, and so get the wider type's identity.
                let is_narrow = types::scalar(ty)? < Scalar::Int && combine != "add";
                ensure!(prefix != WORK_GROUP || !is_narrow, "a work-group's exclusive scan of `{ty}` is not supported");
                format!("{prefix}_{callers}scan_exclusive_{combine}")
            }
            Some(GroupOperation::ClusteredReduce) => format!("{prefix}_clustered_reduce_{combine}"),
            _ => bail!("its operation is not supported"),
        };
        let value = self.operand(inst, 4)?;
        let value = if is_signed { self.writer.signed(value) } else { value };
        Ok((name, [vec![value], self.operands(inst, 5)?].concat()))
    }

    pub fn wait_for_events(&mut self, inst: Instruction) -> Result<()> {
        let count = self.operand(inst, 1)?;
        let events = self.operand(inst, 2)?;
        let events = self.writer.pointing_at(events, types::ULONG)?;
        self.writer.builtin(WAIT_FOR_WIDE_EVENTS, &[count, events], CType::Void);
        Ok(())
    }

    /// The lane's number, and how many lanes a whole sub-group has.
    fn lane_and_width(&mut self) -> [Id; 2] {
        ["get_sub_group_local_id", "get_max_sub_group_size"].map(|name| self.writer.builtin(name, &[], types::UINT))
    }

    /// A shuffle within the lanes of two values that lie end to end.
    fn shuffle_two(&mut self, op: Op, inst: Instruction, ty: &CType) -> Result<Id> {
        let [lower, upper, distance] = self.operands(inst, 2)?[..] else { bail!("it has the wrong operands") };
        let [lane, width] = self.lane_and_width();
        let writer = &mut *self.writer;
        let position = if op == Op::SubgroupShuffleDownINTEL {
            writer.binary(Binary::Add, lane, distance)
        } else {
            let own = writer.binary(Binary::Add, lane, width);
            writer.binary(Binary::Sub, own, distance)
        };
        let is_lower = writer.compare(Compare::ULt, position, width);
        let in_upper = writer.binary(Binary::Sub, position, width);
        let source = writer.select(is_lower, position, in_upper);
        let [lower, upper] =
            [lower, upper].map(|value| writer.builtin("sub_group_shuffle", &[value, source], ty.clone()));
        Ok(writer.select(is_lower, lower, upper))
    }

    /// Where the lane's components of a block lie: each a sub-group's width after the one before.
    fn block_places(&mut self, pointer: Id, ty: &CType) -> Result<Vec<Id>> {
        let element = CType::Scalar(types::scalar(ty)?);
        let count = if let CType::Vector(_, count) = *ty { count } else { 1 };
        let [mut index, width] = self.lane_and_width();
        let mut places = Vec::new();
        for _ in 0..count {
            places.push(self.writer.emit(
                low::Op::Offset(element.clone()),
                &[pointer, index],
                self.writer.ty(pointer).clone(),
            ));
            index = self.writer.binary(Binary::Add, index, width);
        }
        Ok(places)
    }

    fn read_block(&mut self, inst: Instruction, ty: &CType) -> Result<Id> {
        let pointer = self.operand(inst, 2)?;
        let element = CType::Scalar(types::scalar(ty)?);
        let places = self.block_places(pointer, ty)?.into_iter();
        let components = Vec::from_iter(
            places.map(|place| self.writer.emit(low::Op::Load(MemoryAccess::default()), &[place], element.clone())),
        );
        Ok(self.writer.emit(low::Op::Construct, &components, ty.clone()))
    }

    pub fn write_block(&mut self, inst: Instruction) -> Result<()> {
        let [pointer, value] = self.operands(inst, 0)?[..] else { bail!("it has the wrong operands") };
        let ty = self.writer.ty(value).clone();
        for (place, index) in self.block_places(pointer, &ty)?.into_iter().zip(0..) {
            let component = if let CType::Vector(..) = ty { self.writer.extract(value, index)? } else { value };
            self.writer.effect(low::Op::Store(MemoryAccess::default()), &[place, component]);
        }
        Ok(())
    }
}
