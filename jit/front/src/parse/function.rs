//! Declarations and definitions of functions.

use super::declarator::{Declarator, Parameter};
use super::specifier::Specifiers;
use super::statement::Jumps;
use super::word::Storage;
use super::{Binding, Parsed, Parser};
use crate::ast::{Body, Function, FunctionIndex, Inlining, Linkage, Local, Lvalue};
use crate::types;
use wavegrind_ir::{CType, KernelParam, Qualifiers, Scalar, Space, Variable};
use wavegrind_preprocess::{Kind, Token};

const MAX_OVERLOADS: usize = 4096;

/// The function whose body is being read.
pub(super) struct Context {
    pub index: FunctionIndex,
    pub is_kernel: bool,
    pub locals: Vec<Local>,
    pub jumps: Jumps,
}

fn same_parameters(a: &[KernelParam], b: &[KernelParam]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| types::compatible(&a.ty, &b.ty))
}

impl Parser<'_> {
    fn describe_parameter(&self, parameter: &Parameter) -> KernelParam {
        let Declarator { name, span, ty, .. } = &parameter.declarator;
        let named = match parameter.type_token.and_then(|token| self.names.get(token.symbol)) {
            Some(Binding::Typedef(named)) => Some(&named.ty),
            _ => None,
        };
        let mut base = &ty.ty;
        let mut stars = String::new();
        while let CType::Pointer(pointee) = base
            && named != Some(base)
        {
            base = &pointee.ty;
            stars.push('*');
        }
        let qualifiers = match &ty.ty {
            CType::Pointer(to) => {
                Qualifiers { is_const: to.qualifiers.is_const || to.space == Space::Constant, ..to.qualifiers }
            }
            _ => Qualifiers::default(),
        };
        KernelParam {
            name: name.map(|name| self.text(name).into_owned()).unwrap_or_default(),
            ty: ty.ty.clone(),
            type_name: parameter.type_token.map_or_else(|| base.to_string(), |token| self.text(token).into_owned())
                + &stars,
            qualifiers,
            is_restrict: ty.is_restrict,
            span: *span,
        }
    }

    fn check_kernel_signature(&mut self, kernel: &Function) {
        if kernel.result != CType::Void {
            self.error(kernel.span, "a kernel must return void");
        } else if kernel.linkage == Linkage::Internal {
            self.error(kernel.span, "a kernel cannot be static");
        } else if kernel.name == "main" {
            self.error(kernel.span, "a kernel cannot be called 'main'");
        }
        let has_svm = self.check.dialect.language.version >= 200;
        for param in &kernel.params {
            let problem = match &param.ty {
                CType::Pointer(to) if matches!(to.space, Space::Private | Space::Generic) => {
                    "a kernel's pointer parameter must point into global, constant or local memory".into()
                }
                CType::Pointer(to) if matches!(to.ty, CType::Pointer(_)) && !has_svm => {
                    "a kernel's parameter cannot be a pointer to a pointer before OpenCL C 2.0".into()
                }
                ty if matches!(ty, CType::Scalar(Scalar::Bool) | CType::Event)
                    || matches!(&*param.type_name, "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t") =>
                {
                    format!("'{}' cannot be the type of a kernel's parameter", param.type_name)
                }
                _ => continue,
            };
            self.error(param.span, problem);
        }
    }

    fn describe_function(&mut self, name: Token, declarator: &Declarator, specifiers: &Specifiers) -> Function {
        let parameters = declarator.parameters.iter().flat_map(|parameters| &parameters.list);
        let linkage = match specifiers.storage {
            Some(Storage::Static) => Linkage::Internal,
            _ if specifiers.is_inline || declarator.attributes.is_weak => Linkage::Inline,
            _ => Linkage::External,
        };
        let function = Function {
            name: self.text(name).into_owned(),
            span: name.span,
            linkage,
            inlining: Inlining {
                is_plain: specifiers.is_inline && specifiers.storage.is_none(),
                is_forced: declarator.attributes.forces_inlining,
                is_forbidden: declarator.attributes.forbids_inlining,
                is_unoptimised: self.check.dialect.options.is_unoptimised,
            },
            is_overloadable: declarator.attributes.is_overloadable,
            params: parameters.map(|parameter| self.describe_parameter(parameter)).collect(),
            result: declarator.ty.ty.clone(),
            kernel: None,
            float_options: self.check.dialect.options.float_options(),
            body: None,
        };
        if specifiers.is_kernel {
            self.check_kernel_signature(&function);
        }
        function
    }

    /// Returns nothing for a declaration of `printf`, which is built in.
    pub(super) fn function_declaration(
        &mut self,
        name: Token,
        declarator: &Declarator,
        specifiers: &Specifiers,
    ) -> Parsed<Option<FunctionIndex>> {
        if declarator.parameters.as_ref().is_some_and(|parameters| parameters.is_variadic) {
            let is_printf = self.text(name) == "printf" && !self.is(Kind::OpenBrace);
            return if is_printf {
                Ok(None)
            } else {
                self.fail(name.span, "variadic functions are not allowed in OpenCL")
            };
        }
        let function = self.describe_function(name, declarator, specifiers);
        let index = self.merge_function(name, function)?;
        let dialect = self.check.dialect;
        let kernel = &mut self.check.program.functions[index].kernel;
        if specifiers.is_kernel {
            let properties = kernel.get_or_insert_default();
            properties.max_group_size = declarator.attributes.max_group_size.or(properties.max_group_size);
            properties.has_memory_model = dialect.language.version >= 200;
            properties.uniform_groups = dialect.language.version < 200 || dialect.options.uniform_work_group_size;
        }
        if let Some(kernel) = kernel.as_mut().filter(|_| !declarator.attributes.of_kernel.is_empty()) {
            kernel.required_group_size = declarator.attributes.required_group_size.or(kernel.required_group_size);
            kernel.attributes.clone_from(&declarator.attributes.of_kernel);
        }
        Ok(Some(index))
    }

    /// Adds a function, or updates the earlier declaration of it.
    fn merge_function(&mut self, name: Token, new: Function) -> Parsed<FunctionIndex> {
        let mut overloads = match (self.linked.get(&name.symbol), self.names.get_here(name.symbol)) {
            (Some(Binding::Functions(overloads)), _) => overloads.clone(),
            (None, None | Some(Binding::Invalid)) => Vec::new(),
            _ => return self.fail(name.span, format!("redefinition of '{}' as a function", new.name)),
        };
        let functions = &mut self.check.program.functions;
        let is_same = |&index: &FunctionIndex| {
            let old: &Function = &functions[index];
            same_parameters(&old.params, &new.params) || !old.is_overloadable && !new.is_overloadable
        };
        let index = overloads.iter().copied().find(is_same).unwrap_or(functions.len());
        if let Some(old) = functions.get_mut(index) {
            old.inlining.merge(new.inlining);
        }
        match functions.get_mut(index) {
            None if overloads.len() == MAX_OVERLOADS => {
                return self.fail(name.span, format!("'{}' has more than {MAX_OVERLOADS} overloads", new.name));
            }
            None => {
                overloads.push(index);
                functions.push(new);
            }
            Some(old) if !same_parameters(&old.params, &new.params) || !types::compatible(&old.result, &new.result) => {
                self.check.diagnostics.error(name.span, format!("conflicting types for '{}'", new.name));
                self.check.diagnostics.note(old.span, "previous declaration is here");
                return Err(super::Reported);
            }
            Some(old) if old.body.is_none() => {
                (old.span, old.params) = (new.span, new.params);
                if old.linkage == Linkage::External {
                    old.linkage = new.linkage;
                }
            }
            Some(_) => {}
        }
        self.linked.insert(name.symbol, Binding::Functions(overloads.clone()));
        self.names.set(name.symbol, Binding::Functions(overloads));
        Ok(index)
    }

    /// `function-definition: specifiers declarator block`
    pub(super) fn function_definition(
        &mut self,
        name: Token,
        declarator: Declarator,
        specifiers: &Specifiers,
    ) -> Parsed<()> {
        let Some(index) = self.function_declaration(name, &declarator, specifiers)? else { return Ok(()) };
        let function = &self.check.program.functions[index];
        let is_kernel = function.kernel.is_some();
        if function.body.is_some() {
            return self.fail(name.span, format!("redefinition of '{}'", self.text(name)));
        } else if declarator.ty.ty != CType::Void {
            self.check.size_of(&declarator.ty.ty, name.span)?;
        }
        self.function = Some(Context { index, is_kernel, locals: Vec::new(), jumps: Jumps::default() });
        let statements = self.scoped(|this| {
            let mut parameters = declarator.parameters.into_iter().flat_map(|parameters| parameters.list);
            parameters.try_for_each(|parameter| this.bind_parameter(parameter.declarator))?;
            this.block_items()
        });
        let Some(Context { locals, jumps, .. }) = self.function.take() else { return Ok(()) };
        let statements = statements?;
        for label in jumps.undefined_labels() {
            self.error(label.span, format!("use of undeclared label '{}'", self.text(label)));
        }
        let body = Body { locals, statements, label_count: jumps.label_count, end: self.previous_span() };
        self.check.program.functions[index].body = Some(body);
        Ok(())
    }

    fn bind_parameter(&mut self, Declarator { name, span, ty, .. }: Declarator) -> Parsed<()> {
        self.check.size_of(&ty.ty, span)?;
        self.check_half_is_enabled(&ty.ty, span);
        let lvalue = Lvalue { space: Space::Private, qualifiers: ty.qualifiers, align: self.check.align_of(&ty) };
        let text = name.map(|name| self.text(name).into_owned()).unwrap_or_default();
        let object = self.new_local(Variable { name: text, ty: ty.ty.clone(), span }, lvalue.align)?;
        if let Some(name) = name {
            self.bind_new(name, Binding::Object { object, ty: ty.ty, lvalue, value: None });
        }
        Ok(())
    }
}
