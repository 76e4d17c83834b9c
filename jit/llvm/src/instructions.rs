//! Arithmetic, comparisons, conversions and composites.

use crate::module::Reader;
use crate::odd_widths::odd_width;
use crate::tokens::Tokens;
use crate::types::words_before_type;
use anyhow::{Context, Result, bail, ensure};
use wavegrind_ir::{Binary, CType, Compare, Scalar};
use wavegrind_lowlevel::{Constant, Id, Op, types};

/// In the order of their numbers, which are their [outcomes](wavegrind_lowlevel::outcome).
const FLOAT_PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];

fn binary(word: &str) -> Option<Binary> {
    Some(match word {
        "add" => Binary::Add,
        "sub" => Binary::Sub,
        "mul" => Binary::Mul,
        "udiv" => Binary::UDiv,
        "sdiv" => Binary::SDiv,
        "urem" => Binary::URem,
        "srem" => Binary::SRem,
        "and" => Binary::And,
        "or" => Binary::Or,
        "xor" => Binary::Xor,
        "shl" => Binary::Shl,
        "lshr" => Binary::LShr,
        "ashr" => Binary::AShr,
        "fadd" => Binary::FAdd,
        "fsub" => Binary::FSub,
        "fmul" => Binary::FMul,
        "fdiv" => Binary::FDiv,
        _ => return None,
    })
}

fn cast(word: &str) -> Option<Op> {
    match word {
        "sext" | "fptosi" | "sitofp" => Some(Op::Convert { is_signed: true }),
        "trunc" | "zext" | "fptrunc" | "fpext" | "fptoui" | "uitofp" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => {
            Some(Op::Convert { is_signed: false })
        }
        "bitcast" | "addrspacecast" => Some(Op::Reinterpret),
        _ => None,
    }
}

/// The comparison, and whether its operands are to be swapped.
fn comparison(word: &str, predicate: &str) -> Option<(Op, bool)> {
    if word == "fcmp" {
        let outcomes = FLOAT_PREDICATES.iter().position(|own| *own == predicate)?;
        return Some((Op::CompareFloats(outcomes as u8), false));
    }
    let (op, is_swapped) = match predicate {
        "eq" => (Compare::Eq, false),
        "ne" => (Compare::Ne, false),
        "ult" => (Compare::ULt, false),
        "ule" => (Compare::ULe, false),
        "ugt" => (Compare::ULt, true),
        "uge" => (Compare::ULe, true),
        "slt" => (Compare::SLt, false),
        "sle" => (Compare::SLe, false),
        "sgt" => (Compare::SLt, true),
        "sge" => (Compare::SLe, true),
        _ => return None,
    };
    Some((Op::Compare(op), is_swapped))
}

pub fn is_constant_operation(word: &str) -> bool {
    binary(word).is_some() || cast(word).is_some() || matches!(word, "getelementptr" | "icmp" | "fcmp" | "select")
}

impl<'a> Reader<'a, '_> {
    /// One that ends no block, and is no phi.
    pub fn instruction(&mut self, word: &str, tokens: &mut Tokens<'a>) -> Result<Id> {
        if word == "fence" {
            return self.fence(tokens);
        }
        let flags = words_before_type(tokens);
        match word {
            "call" | "tail" | "notail" | "musttail" => self.call(tokens),
            "atomicrmw" | "cmpxchg" => self.atomic_update(word, &flags, tokens),
            "load" => self.load(&flags, tokens),
            "store" => self.store(&flags, tokens),
            "alloca" => self.allocate(tokens),
            _ => self.operation(word, &flags, tokens),
        }
    }

    /// One with no effect. In a constant expression, each operand has its type.
    pub fn operation(&mut self, word: &str, flags: &[&str], tokens: &mut Tokens<'a>) -> Result<Id> {
        if word == "getelementptr" {
            return self.element_pointer(tokens);
        }
        let is_known = is_constant_operation(word) || word.ends_with("element") || word.ends_with("value");
        ensure!(
            is_known || matches!(word, "frem" | "fneg" | "freeze" | "shufflevector"),
            "the instruction `{word}` is not supported"
        );
        let odd = odd_width(*tokens);
        let mut result_width = None;
        let first = self.operand(tokens)?;
        let first = if matches!(word, "ashr" | "sext") { self.sign_extended(first, odd) } else { first };
        let ty = self.writer.ty(first).clone();
        let is_of_bit_field =
            matches!(word, "and" | "or" | "xor" | "shl" | "lshr" | "ashr" | "trunc" | "zext" | "sext");
        ensure!(odd.is_none() || is_of_bit_field, "`{word}` of an integer of an odd width is not supported");
        let (op, args, ty) = match word {
            _ if let Some(op) = binary(word) => {
                result_width = odd;
                let op = if flags.contains(&"nsw") { Op::SignedBinary(op) } else { Op::Binary(op) };
                (op, vec![first, self.second(tokens, &ty)?], ty)
            }
            _ if let Some(op) = cast(word) => {
                ensure!(tokens.eat_word("to"), "`to` is expected {}", tokens.place());
                result_width = odd_width(*tokens);
                (op, vec![first], self.ty(tokens)?)
            }
            "frem" => (Op::Builtin("fmod".into()), vec![first, self.second(tokens, &ty)?], ty),
            "fneg" => (Op::Negate, vec![first], ty),
            "freeze" => (Op::Reinterpret, vec![first], ty),
            "icmp" | "fcmp" => {
                let predicate = flags.last().copied().unwrap_or_default();
                let (op, is_swapped) = comparison(word, predicate).context("a comparison has no predicate")?;
                let second = self.second(tokens, &ty)?;
                let args = if is_swapped { vec![second, first] } else { vec![first, second] };
                (op, args, types::shaped(Scalar::Bool, &ty))
            }
            "select" => {
                let then = self.next_operand(tokens)?;
                (Op::Select, vec![first, then, self.next_operand(tokens)?], self.writer.ty(then).clone())
            }
            _ => self.composite(word, first, ty, tokens)?,
        };
        let result = self.writer.emit(op, &args, ty);
        Ok(self.cut_to(result, result_width))
    }

    /// The second operand, whose type is spelt only in a constant expression.
    fn second(&mut self, tokens: &mut Tokens<'a>, ty: &CType) -> Result<Id> {
        tokens.expect(',')?;
        if self.writer.block.is_some() { self.value(tokens, ty) } else { self.operand(tokens) }
    }

    fn composite(&mut self, word: &str, first: Id, ty: CType, tokens: &mut Tokens<'a>) -> Result<(Op, Vec<Id>, CType)> {
        Ok(match word {
            "extractelement" => {
                (Op::ExtractAt, vec![first, self.next_operand(tokens)?], CType::Scalar(types::scalar(&ty)?))
            }
            "insertelement" => (Op::InsertAt, vec![first, self.next_operand(tokens)?, self.next_operand(tokens)?], ty),
            "extractvalue" => {
                let path = path(tokens)?;
                let part =
                    path.iter().try_fold(&ty, |ty, &index| types::part(ty, index.into()).map(|part| part.0))?.clone();
                (Op::Extract(path), vec![first], part)
            }
            "insertvalue" => {
                let part = self.next_operand(tokens)?;
                (Op::Insert(path(tokens)?), vec![first, part], ty)
            }
            "shufflevector" => {
                let second = self.next_operand(tokens)?;
                let mask = self.next_operand(tokens)?;
                let program = &self.writer.program;
                let CType::Vector(_, count) = program.values[mask].ty else { bail!("a shuffle's mask is no vector") };
                let index = |id| program.known_bits(id).map(|index| index as u32);
                let components = match &program.values[mask].constant {
                    Some(Constant::Composite(parts)) => parts.iter().copied().map(index).collect(),
                    _ => vec![index(mask); count.into()],
                };
                (Op::Shuffle(components), vec![first, second], CType::Vector(types::scalar(&ty)?, count))
            }
            _ => bail!("the instruction `{word}` is not supported"),
        })
    }
}

fn path(tokens: &mut Tokens) -> Result<Vec<u32>> {
    let mut path = Vec::new();
    while tokens.has_more_operands() {
        path.push(tokens.number()?);
    }
    Ok(path)
}
