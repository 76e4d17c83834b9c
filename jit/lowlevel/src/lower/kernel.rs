//! A kernel's parameters as the host sees them, and the function that a launch starts.

use super::function::Emitter;
use super::{Fault, Lowering};
use crate::{DebugVariable, Function, FunctionId, Home, Kernel, Op, Param, Passing, Terminator, VariableId, types};
use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;
use wavegrind_ir::{self as ir, CType, Implicit, KernelParam, Qualifiers, Scalar, Space, Span, Type, Values};
use wavegrind_source::demangle;

impl Lowering<'_> {
    pub(super) fn add_kernel(&mut self, kernel: &Kernel) -> Result<(), Fault> {
        let fault = |error: anyhow::Error| {
            Fault(Span::default(), error.context(format!("in the kernel `{}`", demangle(&kernel.name))))
        };
        let source = self.unwrapped(kernel.function);
        let function = &self.program.functions[source];
        let mut params = self.listed_params(&self.program.functions[kernel.function], function).map_err(fault)?;
        let listed = params.len();

        // All dynamic local arrays start at one address, so they share a parameter.
        let mut implicit = Vec::new();
        let mut numbers = Vec::new();
        for &id in &self.links.needs[source] {
            let variable = &self.program.variables[id];
            let own = if variable.home == Home::Host {
                Implicit::Variable(variable.symbol.clone())
            } else {
                Implicit::DynamicLocal
            };
            let number = implicit.iter().position(|other| *other == own).unwrap_or(implicit.len());
            if number == implicit.len() {
                implicit.push(own);
                params.push(self.implicit_param(id));
            }
            numbers.push((id, listed + number));
        }

        make_names_unique(&mut params);
        let entry = self.lower_entry(source, &params, &numbers)?;
        let kernel = ir::Kernel {
            name: kernel.name.clone(),
            symbol: kernel.symbol.clone(),
            function: self.module.functions.push(entry),
            params,
            required_group_size: kernel.required_group_size,
            max_group_size: kernel.max_group_size,
            attributes: kernel.attributes.join(" "),
            uniform_groups: kernel.uniform_groups,
            has_memory_model: kernel.has_memory_model,
            implicit,
            vocabulary: kernel.vocabulary,
        };
        self.module.kernels.push(kernel);
        Ok(())
    }

    /// Some compilers make each kernel a call of a plain function, which has the names and the lines.
    fn unwrapped(&self, id: FunctionId) -> FunctionId {
        let function = &self.program.functions[id];
        let mut blocks = function.blocks.values();
        if let (Some(block), None) = (blocks.next(), blocks.next())
            && let (Some(Terminator::Return(None)), [only]) = (&block.terminator, &block.instructions[..])
            && let Op::Call(callee) = only.op
            && only.args.iter().eq(function.params.iter().map(|param| &param.id))
            && let Some(callee) = self.links.function(self.program, callee)
            && let inner = &self.program.functions[callee].params
            && inner.len() == function.params.len()
            && inner.iter().zip(&function.params).all(|(a, b)| self.is_passed_alike(a, b))
        {
            return callee;
        }
        id
    }

    fn is_passed_alike(&self, a: &Param, b: &Param) -> bool {
        let is_direct = |param: &Param| matches!(param.passing, Passing::Direct);
        is_direct(a) == is_direct(b) && self.program.values[a.id].ty == self.program.values[b.id].ty
    }

    fn listed_params(&self, wrapper: &Function, function: &Function) -> Result<Vec<KernelParam>> {
        if function.result != CType::Void {
            bail!("it returns a value");
        }
        let mut described = FxHashMap::default();
        for instruction in function.blocks.values().flat_map(|block| &block.instructions) {
            if let Op::Declare(debug) = &instruction.op
                && let Some(number) = debug.parameter
                && debug.location.or(instruction.at).is_none_or(|at| at.inlined.is_none())
            {
                described.entry(number as usize - 1).or_insert(&**debug);
            }
        }
        let listed = |(number, (outer, inner)): (usize, (&Param, &Param))| {
            let param = Param { is_restrict: outer.is_restrict || inner.is_restrict, ..inner.clone() };
            let unnamed = if outer.name.is_empty() { format!("arg{number}") } else { outer.name.clone() };
            self.listed_param(&param, described.get(&number).copied(), unnamed)
        };
        wrapper.params.iter().zip(&function.params).enumerate().map(listed).collect()
    }

    fn listed_param(&self, param: &Param, debug: Option<&DebugVariable>, unnamed: String) -> Result<KernelParam> {
        let name = debug.map_or(&param.name, |debug| &debug.name);
        // DPC++ names a parameter after the variable that the lambda captures.
        let name = if name.is_empty() { &unnamed } else { name.strip_prefix("_arg_").unwrap_or(name) };
        let passed = match &param.passing {
            Passing::Direct => &self.program.values[param.id].ty,
            Passing::Copied(ty) | Passing::InPlace(ty) => ty,
        };
        let ty = as_argument(passed, &param.passing).with_context(|| format!("its parameter `{name}`"))?;
        let ty = match (ty, debug.and_then(|debug| debug.ty.clone())) {
            (CType::Pointer(to), Some(CType::Pointer(declared))) => {
                CType::pointer(declared.ty.clone(), to.space, declared.qualifiers)
            }
            (CType::Pointer(to), _) => {
                CType::pointer(to.ty.clone(), to.space, Qualifiers { is_const: param.is_const, is_volatile: false })
            }
            (ty, Some(declared)) if is_held_alike(&ty, &declared) => declared,
            (ty, _) => ty,
        };
        let span = debug.and_then(|debug| debug.location).map(|at| self.program.files.span(at)).unwrap_or_default();
        Ok(kernel_param(name.into(), ty, param.is_restrict, span))
    }

    fn implicit_param(&self, id: VariableId) -> KernelParam {
        let declared = self.declaration(id);
        kernel_param(declared.name.clone(), self.implicit_type(id, &declared.ty), false, declared.span)
    }

    /// That of the pointer which stands for a variable. An array decays.
    pub(super) fn implicit_type(&self, id: VariableId, declared: &CType) -> CType {
        let pointee = if let CType::Array(element, _) = declared { element } else { declared };
        let space = self.program.variables[id].space;
        let qualifiers = Qualifiers { is_const: space == Space::Constant, is_volatile: false };
        CType::pointer(pointee.clone(), if space == Space::Local { space } else { Space::Global }, qualifiers)
    }

    /// `implicit` has the number of the parameter for each implicit variable.
    fn lower_entry(
        &mut self,
        source: FunctionId,
        params: &[KernelParam],
        implicit: &[(VariableId, usize)],
    ) -> Result<ir::Function, Fault> {
        let held_as = |param: &KernelParam| match param.ty {
            CType::Record(_) => vec![Type::Ptr],
            ref ty => types::leaves(ty).unwrap_or_default(),
        };
        let held = Vec::from_iter(params.iter().map(held_as));
        let emitter = Emitter::new(self, source, &held.concat(), &[]);
        let mut values = Values::from(emitter.builder.function.params()).into_iter();
        let given = Vec::from_iter(held.iter().map(|types| Values::from_iter(values.by_ref().take(types.len()))));
        emitter.finish(|emitter| {
            emitter.implicit.extend(implicit.iter().map(|&(id, number)| (id, given[number][0])));
            emitter
                .source
                .params
                .iter()
                .zip(given)
                .try_for_each(|(param, given)| emitter.receive_argument(param, given))
        })
    }
}

impl Emitter<'_, '_> {
    fn receive_argument(&mut self, param: &Param, given: Values) -> Result<()> {
        let values = match (self.ty(param.id), &param.passing) {
            (ty, Passing::Direct) if ty.is_aggregate() => {
                self.load_at(given[0], Space::Constant, Default::default(), ty)?
            }
            (&types::BOOL, _) => Values::from_elem(self.is_not_zero(given[0]), 1),
            _ => given,
        };
        self.receive(param, values, Space::Constant)
    }
}

/// The type that a launch passes for a parameter of this type.
fn as_argument(ty: &CType, passing: &Passing) -> Result<CType> {
    Ok(match ty {
        CType::Record(_) => types::size(ty).map(|_| ty.clone())?,
        _ if ty.is_aggregate() || !matches!(passing, Passing::Direct) => types::record("", vec![ty.clone()], false)?,
        CType::Scalar(Scalar::Bool) => CType::Scalar(Scalar::UChar),
        CType::Pointer(to) if to.space == Space::Generic => types::pointer(to.ty.clone(), Space::Global),
        CType::Pointer(to) if to.space == Space::Private => bail!("it points into private memory"),
        CType::Void | CType::Event | CType::Vector(Scalar::Bool, _) => bail!("a kernel cannot take a `{ty}`"),
        _ => ty.clone(),
    })
}

fn is_held_alike(passed: &CType, declared: &CType) -> bool {
    let is_same_kind = |a: Scalar, b: Scalar| types::with_sign(a, true) == types::with_sign(b, true);
    match (passed, declared) {
        (&CType::Scalar(a), &CType::Scalar(b)) => is_same_kind(a, b),
        (&CType::Vector(a, count), &CType::Vector(b, other)) => is_same_kind(a, b) && count == other,
        (CType::Record(_), CType::Record(_)) => {
            types::size(passed).ok() == types::size(declared).ok() && types::align(declared) >= types::align(passed)
        }
        _ => false,
    }
}

/// DPC++ passes an accessor as its pointer and its ranges, all of one name.
fn make_names_unique(params: &mut [KernelParam]) {
    let mut counts = FxHashMap::<String, u32>::default();
    for param in params {
        let count = counts.entry(param.name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            param.name = format!("{}_{count}", param.name);
        }
    }
}

fn kernel_param(name: String, ty: CType, is_restrict: bool, span: Span) -> KernelParam {
    let (type_name, qualifiers) = match &ty {
        CType::Pointer(to) => (format!("{}*", to.ty), to.qualifiers),
        _ => (ty.to_string(), Qualifiers::default()),
    };
    KernelParam { name, ty, type_name, qualifiers, is_restrict, span }
}
