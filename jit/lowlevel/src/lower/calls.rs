//! Calls of functions, of built-ins and of `printf`, and traps.

use super::function::Emitter;
use crate::{FunctionId, Id, types};
use anyhow::{Context, Result, anyhow, bail, ensure};
use wavegrind_builtins::{Overload, convert_scalar, emit_printf, suspects};
use wavegrind_ir::{CType, Hazard, Op, Scalar, Values};
use wavegrind_source::{demangle, demangle_with_parameters};

impl Emitter<'_, '_> {
    pub fn call(&mut self, declared: FunctionId, args: &[Id], result: &CType) -> Result<Values> {
        let Some(callee) = self.lowering.links.function(self.program, declared) else {
            return self.call_undefined(&self.program.functions[declared].symbol, args, result);
        };
        let function = &self.program.functions[callee];
        let leaves =
            |ids: &mut dyn Iterator<Item = Id>| ids.map(|id| types::leaves(self.ty(id))).collect::<Result<Vec<_>>>();
        let fits = leaves(&mut args.iter().copied())? == leaves(&mut function.params.iter().map(|param| param.id))?
            && types::leaves(result)? == types::leaves(&function.result)?;
        ensure!(fits, "function '{}' is defined with another type", demangle(&function.symbol));
        let mut values = Values::new();
        for &arg in args {
            values.extend(self.values(arg)?);
        }
        for variable in &self.lowering.links.needs[callee] {
            values.push(*self.implicit.get(variable).context("a variable is out of reach")?);
        }
        let callee = self.lowering.callee(callee, self.builder.span);
        Ok(self.builder.emit(Op::Call(callee), &values, &types::leaves(result)?))
    }

    /// A translator leaves the built-ins that it does not know as calls. Their symbols tell which integers are signed.
    fn call_undefined(&mut self, symbol: &str, args: &[Id], result: &CType) -> Result<Values> {
        let signature = demangle_with_parameters(symbol);
        let (name, params) = signature.split_once('(').unwrap_or((&signature, ""));
        if let Some(cast @ ("to_global" | "to_local" | "to_private")) = name.strip_prefix("__") {
            return self.builtin(cast, args, result);
        }
        let is_builtin = !params.is_empty() && wavegrind_builtins::is_builtin(name, &self.lowering.language);
        ensure!(is_builtin, "function '{name}' is declared but never defined");
        let params = params.split(',').chain(std::iter::repeat(""));
        let types = Vec::from_iter(args.iter().zip(params).map(|(&arg, param)| as_declared(self.ty(arg), param)));
        self.typed_builtin(name, args, &types, result)
    }

    pub fn builtin(&mut self, name: &str, args: &[Id], result: &CType) -> Result<Values> {
        let types = Vec::from_iter(args.iter().map(|&arg| self.ty(arg).clone()));
        self.typed_builtin(name, args, &types, result)
    }

    fn typed_builtin(&mut self, name: &str, args: &[Id], types: &[CType], result: &CType) -> Result<Values> {
        let language = self.lowering.language;
        if !wavegrind_builtins::is_builtin(name, &language) {
            bail!(wavegrind_builtins::explain_absence(name, &language).unwrap_or(format!("`{name}` is not supported")));
        }
        let values = args.iter().map(|&arg| self.values(arg)).collect::<Result<Vec<_>>>()?;
        let refusal = match wavegrind_builtins::resolve(name, types, &language) {
            Ok(overload) => {
                if overload.accesses_pointees() {
                    args.iter().for_each(|&arg| self.guard_subscripts(arg));
                }
                return self.call_overload(overload, types, values, result);
            }
            Err(refusal) => anyhow!(refusal),
        };
        let &CType::Vector(scalar, count) = result else { return Err(refusal) };
        let component_type = |ty: &CType| if let CType::Vector(own, _) = *ty { CType::Scalar(own) } else { ty.clone() };
        let types = Vec::from_iter(types.iter().map(component_type));
        let overload = wavegrind_builtins::resolve(name, &types, &language).map_err(|_| refusal)?;
        let mut results = Values::new();
        for index in 0..usize::from(count) {
            let components = values.iter().map(|all| Values::from_elem(all[index.min(all.len() - 1)], 1)).collect();
            results.extend(self.call_overload(overload.clone(), &types, components, &CType::Scalar(scalar))?);
        }
        Ok(results)
    }

    fn call_overload(
        &mut self,
        mut overload: Overload,
        types: &[CType],
        mut values: Vec<Values>,
        result: &CType,
    ) -> Result<Values> {
        for ((given, wanted), values) in types.iter().zip(&overload.params).zip(&mut values) {
            if let (&CType::Scalar(from), &CType::Scalar(to)) = (given, wanted) {
                values[0] = convert_scalar(&mut self.builder, values[0], from, to);
            }
        }
        let function = &self.builder.function;
        let immediate = |index: usize| {
            let value = *values.get(index)?.first()?;
            Some(function.ty(value).sign_extend(function.known_bits(value)?))
        };
        overload.bind_immediates(immediate).map_err(|refusal| anyhow!(refusal))?;
        let lists = Vec::from_iter(values.iter().map(|values| values.to_vec()));
        let results = wavegrind_builtins::emit(&overload, &mut self.builder, &lists);
        if self.lowering.settings.guards_suspects && self.source.is_unoptimised {
            suspects::builtin(&mut self.builder, &overload, &values, &results);
        }
        Ok(match (overload.result.shape(), result.shape()) {
            _ if *result == CType::Void => Values::new(),
            // The instruction's type may be a `bool`, narrower, or without a sign.
            (Some((from, _)), Some((to, _))) => {
                results.into_iter().map(|value| convert_scalar(&mut self.builder, value, from, to)).collect()
            }
            _ => results.into(),
        })
    }

    /// The text that a pointer leads to, if that is a constant.
    fn string(&mut self, pointer: Id) -> Result<Option<Vec<u8>>> {
        self.values(pointer)?;
        Ok(self.constant_bytes(pointer).map(|bytes| bytes.into_iter().take_while(|&byte| byte != 0).collect()))
    }

    pub fn printf(&mut self, format: Id, args: &[Id]) -> Result<Values> {
        let format = self.string(format)?.context("a `printf` whose format is no literal is not supported")?;
        let mut arguments = Vec::new();
        for &arg in args {
            let ty = self.ty(arg);
            ensure!(matches!(ty, CType::Pointer(_)) || ty.shape().is_some(), "`printf` cannot print a `{ty}`");
            arguments.push((ty.clone(), self.values(arg)?.to_vec()));
        }
        Ok(Values::from_elem(emit_printf(&mut self.builder, &format, &arguments), 1))
    }

    pub fn guard(&mut self, hazard: &Hazard, args: &[Id]) -> Result<()> {
        let values = args.iter().map(|&arg| self.scalar(arg)).collect::<Result<Values>>()?;
        self.builder.emit(Op::Guard(hazard.clone()), &values, &[]);
        Ok(())
    }

    pub fn trap(&mut self, what: &str, strings: &[Id]) -> Result<()> {
        let detail = strings.first().map(|&pointer| self.string(pointer)).transpose()?.flatten();
        let detail = detail.map(|text| format!(": `{}`", String::from_utf8_lossy(&text))).unwrap_or_default();
        self.builder.trap(&format!("{what}{detail}"));
        Ok(())
    }
}

/// An argument's type, with the sign or the pointee that a demangled parameter such as `unsigned int AS1*` gives.
fn as_declared(ty: &CType, param: &str) -> CType {
    use Scalar::*;
    let words = Vec::from_iter(param.split(|c: char| !c.is_ascii_alphanumeric()));
    let named = [Char, Short, Int, Long, Half, Float, Double].into_iter().find(|scalar| words.contains(&scalar.name()));
    let Some(named) = named.map(|scalar| types::with_sign(scalar, !words.contains(&"unsigned"))) else {
        return ty.clone();
    };
    match ty {
        CType::Pointer(to) => types::pointer(types::shaped(named, &to.ty), to.space),
        _ if types::scalar(ty).is_ok_and(|own| own.value_type() == named.value_type()) => types::shaped(named, ty),
        _ => ty.clone(),
    }
}
