//! The functions of ROCm's device libraries that HIP's headers call, and those of the headers that are replaced.

use crate::calls::Call;
use crate::module::Reader;
use crate::synchronisation::Ordering;
use anyhow::{Result, bail};
use wavegrind_builtins::{Language, is_builtin};
use wavegrind_ir::{AtomicOp, Binary, CType, Compare, Hazard, Scalar, Space};
use wavegrind_lowlevel::{Constant, Home, Id, Linkage, Op, Variable, types};

const SYNCTHREADS: &str = "_Z13__syncthreadsv";

impl Reader<'_, '_> {
    /// `None` for any other function.
    pub fn device_library(&mut self, name: &str, call: &Call) -> Result<Option<Id>> {
        Ok(Some(match name {
            // The header makes it of two fences and a bare barrier, which would cost the race check its short cuts.
            SYNCTHREADS => self.barrier(),
            "__assert_fail" | "__assertfail" => {
                self.writer.effect(Op::Trap("fails an assertion".into()), &call.first::<1>()?)
            }
            "printf" => self.printf(call),
            // The library ignores its flags.
            "__atomic_work_item_fence" => {
                let [_, order, scope] = call.first()?;
                self.fence_of_all_memory(order, scope)
            }
            "__wavegrind_check_mask" => self.check_mask(call.first::<1>()?[0]),
            _ if self.defined.contains(name) => return Ok(None),
            _ if let Some(function) = name.strip_prefix("__ocml_") => return self.maths(without_type(function), call),
            _ if let Some(function) = name.strip_prefix("__ockl_") => return self.kernel_library(function, call),
            _ => return Ok(None),
        }))
    }

    /// HIP's `%s` takes any string, where OpenCL's takes only one in constant memory.
    fn printf(&mut self, call: &Call) -> Id {
        let as_constant = |(index, &arg): (usize, &Id)| match self.writer.ty(arg) {
            CType::Pointer(_) if index > 0 => {
                self.writer.reinterpret(arg, types::pointer(CType::Void, Space::Constant))
            }
            _ => arg,
        };
        let args = Vec::from_iter(call.args.iter().enumerate().map(as_constant));
        self.writer.emit(Op::Printf, &args, call.ty.clone())
    }

    /// For the functions whose names end in `_sync`.
    fn check_mask(&mut self, mask: Id) -> Id {
        let mask = self.writer.convert(mask, types::ULONG);
        let lane = self.writer.builtin("get_sub_group_local_id", &[], types::ULONG);
        let lowered = self.writer.binary(Binary::LShr, mask, lane);
        let own_bit = self.writer.binary_with(Binary::And, lowered, 1);
        let is_outside = self.writer.compare_with(Compare::Eq, own_bit, 0);
        self.writer.effect(Op::Guard(Hazard::OutsideMask), &[is_outside, mask])
    }

    /// Time passes as it is read, so that a loop which waits for it ends.
    pub fn read_clock(&mut self) -> Id {
        const TICKS: u64 = 64;
        let variables = &mut self.writer.program.variables;
        let clock = *self.clock.get_or_insert_with(|| {
            variables.push(Variable {
                symbol: "clock".into(),
                linkage: Linkage::Internal,
                ty: types::ULONG,
                space: Space::Global,
                align: None,
                is_constant: false,
                home: Home::Program,
                initial: None,
                debug: None,
            })
        });
        let pointer = self.writer.constant(types::pointer(CType::Void, Space::Global), Constant::Address(clock));
        let ticks = self.writer.bits(&types::ULONG, TICKS);
        self.atomic(AtomicOp::Add, Ordering::RELAXED, &[pointer, ticks], types::ULONG)
    }

    fn maths(&mut self, name: &str, call: &Call) -> Result<Option<Id>> {
        let ty = call.ty.clone();
        let name = name.strip_suffix("_rte").unwrap_or(name);
        let mut args = Vec::from_iter(call.args.iter().map(|&arg| self.writer.signed(arg)));
        if let Some(output) = args.last_mut().filter(|last| matches!(self.writer.ty(**last), CType::Pointer(_))) {
            let stored = if matches!(name, "frexp" | "remquo" | "lgamma_r") { types::INT } else { ty.clone() };
            *output = self.writer.pointing_at(*output, stored)?;
        }
        let writer = &mut *self.writer;
        Ok(Some(match (name, &args[..]) {
            ("add", &[a, b]) => writer.binary(Binary::FAdd, a, b),
            ("sub", &[a, b]) => writer.binary(Binary::FSub, a, b),
            ("mul", &[a, b]) => writer.binary(Binary::FMul, a, b),
            ("div", &[a, b]) => writer.binary(Binary::FDiv, a, b),
            ("nearbyint", _) => writer.builtin("rint", &args, ty),
            ("scalbn", _) => writer.builtin("ldexp", &args, ty),
            ("len3" | "len4", &[first, ref rest @ ..]) => {
                rest.iter().fold(first, |sum, &next| writer.builtin("hypot", &[sum, next], ty.clone()))
            }
            ("rlen3" | "rlen4" | "rhypot" | "rcbrt", _) => {
                let Some(plain) = self.maths(&name[1..], call)? else { return Ok(None) };
                self.writer.builtin("native_recip", &[plain], ty)
            }
            ("sincospi", &[x, cosine]) => {
                let value = writer.builtin("cospi", &[x], ty.clone());
                writer.effect(Op::Store(Default::default()), &[cosine, value]);
                writer.builtin("sinpi", &[x], ty)
            }
            ("ncdf", &[x]) => {
                let [half, factor] = [0.5, -std::f64::consts::FRAC_1_SQRT_2].map(|number: f64| {
                    let double = writer.constant(CType::Scalar(Scalar::Double), Constant::Bits(number.to_bits()));
                    writer.convert(double, ty.clone())
                });
                let scaled = writer.binary(Binary::FMul, x, factor);
                let twice = writer.builtin("erfc", &[scaled], ty);
                writer.binary(Binary::FMul, twice, half)
            }
            _ if is_builtin(name, &Language::default()) => writer.builtin(name, &args, ty),
            _ => bail!("the maths function `{name}` is not supported"),
        }))
    }

    fn kernel_library(&mut self, function: &str, call: &Call) -> Result<Option<Id>> {
        let ty = call.ty.clone();
        let name = without_type(function);
        let is_signed = function[name.len()..].starts_with("_i");
        let builtin = match name {
            "wgred_add" => return Ok(Some(self.voting_barrier(Binary::Add, call.first::<1>()?[0], ty))),
            "wgred_and" => return Ok(Some(self.voting_barrier(Binary::And, call.first::<1>()?[0], ty))),
            "wgred_or" => return Ok(Some(self.voting_barrier(Binary::Or, call.first::<1>()?[0], ty))),
            "atomic_add_noret" => {
                let [pointer, value] = call.first()?;
                return Ok(Some(self.atomic(
                    AtomicOp::FAdd,
                    Ordering::RELAXED,
                    &[pointer, value],
                    self.writer.ty(value).clone(),
                )));
            }
            "activelane" => {
                let always = self.writer.uint(1);
                return Ok(Some(self.writer.builtin("sub_group_non_uniform_scan_exclusive_add", &[always], ty)));
            }
            // Unlike OpenCL, HIP says that the top byte of each factor is ignored.
            "mul24" => {
                let [a, b] = call.first()?.map(|factor| match is_signed {
                    true => self.sign_extended(factor, Some(24)),
                    false => self.cut_to(factor, Some(24)),
                });
                return Ok(Some(self.writer.binary(Binary::Mul, a, b)));
            }
            "steadyctr" | "cyclectr" => return Ok(Some(self.read_clock())),
            "sadd" => {
                let [a, b, sum] = call.first()?;
                let distance = self.writer.builtin("abs_diff", &[a, b], ty);
                return Ok(Some(self.writer.binary(Binary::Add, distance, sum)));
            }
            // A group of any kind may be one of these, so the headers name them in code that never runs.
            _ if ["grid_", "multi_grid_", "gws_"].iter().any(|start| name.starts_with(start)) => {
                self.writer
                    .effect(Op::Trap("uses a cooperative group of a whole grid, which is not supported".into()), &[]);
                return Ok(Some(self.writer.constant(ty, Constant::Zero)));
            }
            "lane" => "get_sub_group_local_id".into(),
            "wfall" => "sub_group_non_uniform_all".into(),
            "wfany" => "sub_group_non_uniform_any".into(),
            "clz" | "ctz" | "popcount" | "mul_hi" => name.into(),
            _ if name.starts_with("get_") => name.into(),
            _ if name.get(1..4) == Some("dot") => format!("__builtin_amdgcn_{name}"),
            _ if name.starts_with("image_") => bail!("textures and surfaces are not supported"),
            _ if name.starts_with("dm_") => bail!("`malloc` and `free` in a kernel are not supported"),
            _ if name.starts_with("printf_") => {
                bail!("this `printf` is not supported; compile with -fno-builtin-printf")
            }
            _ => bail!("`__ockl_{function}` is not supported"),
        };
        let args = Vec::from_iter(call.args.iter().map(|&arg| if is_signed { self.writer.signed(arg) } else { arg }));
        Ok(Some(self.writer.builtin(&builtin, &args, ty)))
    }
}

/// A name without its `_f32`, `_2f16` or `_u64`.
fn without_type(name: &str) -> &str {
    let is_type =
        |suffix: &str| matches!(suffix.trim_start_matches('2').as_bytes(), [b'f' | b'i' | b'u', b'1'..=b'9', ..]);
    name.rsplit_once('_').filter(|(_, suffix)| is_type(suffix)).map_or(name, |(stem, _)| stem)
}
