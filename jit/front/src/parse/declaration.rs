//! Declarations of variables and types.

use super::declarator::Declarator;
use super::specifier::Specifiers;
use super::word::Storage;
use super::{Binding, Keyword, Parsed, Parser};
use crate::ast::{Initializer, Linkage, Local, Lvalue, Object, Statement, StatementKind, Static, StaticIndex};
use crate::types::{self, Qualified};
use wavegrind_ir::{CType, Scalar, Space, Span, Variable};
use wavegrind_preprocess::{Kind, Token};

impl Parser<'_> {
    /// `declaration: specifiers (init-declarator ("," init-declarator)*)? ";" | function-definition | static-assertion`
    pub(super) fn declaration(&mut self, statements: &mut Vec<Statement>) -> Parsed<()> {
        match self.keyword() {
            Some(Keyword::StaticAssert) => return self.static_assertion(),
            Some(Keyword::Asm) => return self.refuse_assembly(),
            _ => {}
        }
        let specifiers = self.specifiers()?;
        while !self.is(Kind::Semicolon) {
            let first = self.tokens[self.at..].iter().take(4).find(|&&token| self.is_name(token)).copied();
            let declarator = self.declarator(&specifiers).inspect_err(|_| self.bind_invalid(first))?;
            let Some(name) = declarator.name else { return self.expected("an identifier") };
            if self.keyword() == Some(Keyword::Asm) {
                return self.refuse_assembly();
            } else if specifiers.storage == Some(Storage::Typedef) {
                self.type_definition(name, declarator)?;
            } else if declarator.parameters.is_none() {
                let declared = self.variable(name, declarator, &specifiers);
                statements.push(declared.inspect_err(|_| self.bind_invalid(Some(name)))?);
            } else if self.is(Kind::OpenBrace) && self.function.is_none() {
                return self.function_definition(name, declarator, &specifiers);
            } else {
                self.function_declaration(name, &declarator, &specifiers)?;
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::Semicolon).map(drop)
    }

    /// `static-assertion: "_Static_assert" "(" constant-expression ("," string)? ")" ";"`
    pub(super) fn static_assertion(&mut self) -> Parsed<()> {
        let span = self.advance().span;
        let (value, message) = self.parenthesized(|this| {
            Ok((this.integer_constant()?, if this.eat(Kind::Comma) { this.string_bytes()? } else { Vec::new() }))
        })?;
        if value == 0 {
            self.error(span, format!("static assertion failed: {}", String::from_utf8_lossy(&message)));
        }
        self.expect(Kind::Semicolon).map(drop)
    }

    fn bind_invalid(&mut self, name: Option<Token>) {
        if let Some(name) = name.filter(|name| self.names.get_here(name.symbol).is_none()) {
            self.names.set(name.symbol, Binding::Invalid);
        }
    }

    /// Declares a name that the block must not have declared before.
    pub(super) fn bind_new(&mut self, name: Token, binding: Binding) {
        if !matches!(self.names.get_here(name.symbol), None | Some(Binding::Invalid)) {
            self.error(name.span, format!("redefinition of '{}'", self.text(name)));
        }
        self.names.set(name.symbol, binding);
    }

    fn type_definition(&mut self, name: Token, declarator: Declarator) -> Parsed<()> {
        let Declarator { mut ty, attributes, parameters: None, .. } = declarator else {
            return self.fail(name.span, "function types are not supported");
        };
        ty.align = attributes.aligned.map(|align| align as u32).or(ty.align);
        match self.names.get_here(name.symbol) {
            Some(Binding::Typedef(old)) if types::compatible(&old.ty, &ty.ty) => {}
            _ => self.bind_new(name, Binding::Typedef(ty)),
        }
        Ok(())
    }

    /// The address space of a variable, if it may be declared here.
    fn variable_space(&self, ty: &Qualified, storage: Option<Storage>) -> Result<Space, &'static str> {
        let is_static = self.function.is_none() || matches!(storage, Some(Storage::Static | Storage::Extern));
        let in_kernel = self.function.as_ref().is_some_and(|function| function.is_kernel);
        let has_globals = self.check.dialect.global_variables;
        match (types::without_arrays(&ty.ty), ty.space) {
            _ if storage == Some(Storage::Automatic) && self.check.dialect.language.version >= 120 => {
                Err("'auto' and 'register' are not allowed in OpenCL")
            }
            (CType::Image(..), _) => Err("an image can only be a function's parameter"),
            (CType::Event, space) if is_static || space.is_some_and(|space| space != Space::Private) => {
                Err("an event must be in private memory")
            }
            (CType::Sampler, Some(Space::Local | Space::Global)) => {
                Err("a sampler cannot be in local or global memory")
            }
            (CType::Sampler, space) if is_static || space == Some(Space::Constant) => Ok(Space::Constant),
            (_, Some(Space::Constant)) if is_static => Ok(Space::Constant),
            (_, None | Some(Space::Global)) if is_static && has_globals => Ok(Space::Global),
            _ if is_static && has_globals => Err("a program-scope or static variable must be global or constant"),
            _ if is_static => Err("a program-scope or static variable must be in the constant address space"),
            (_, None | Some(Space::Private)) => Ok(Space::Private),
            (_, Some(Space::Global | Space::Generic)) => Err("a function's variable cannot be in this address space"),
            _ if !in_kernel => Err("only a kernel can declare local or constant variables"),
            _ if self.names.depth() > 1 && !self.check.dialect.is_catalyst() => {
                Err("local and constant variables belong in the kernel's outermost block")
            }
            (_, Some(space)) => Ok(space),
        }
    }

    pub(super) fn check_half_is_enabled(&mut self, ty: &CType, span: Span) {
        if *types::without_arrays(ty) == CType::Scalar(Scalar::Half) && !self.half_is_enabled {
            self.error(span, "a variable of type 'half' needs '#pragma OPENCL EXTENSION cl_khr_fp16 : enable'");
        }
    }

    pub(super) fn new_local(&mut self, variable: Variable, align: u64) -> Parsed<Object> {
        let Some(function) = &mut self.function else {
            return self.fail(variable.span, "this expression is allowed only in a function");
        };
        function.locals.push(Local { variable, align });
        Ok(Object::Local(function.locals.len() - 1))
    }

    fn set_object_type(&mut self, object: Object, ty: CType) {
        match (object, &mut self.function) {
            (Object::Local(index), Some(function)) => function.locals[index].variable.ty = ty,
            (Object::Static(index), _) => self.check.program.statics[index].variable.ty = ty,
            (Object::Local(_), None) => {}
        }
    }

    /// `init-declarator: declarator ("=" initializer)?`
    fn variable(&mut self, name: Token, declarator: Declarator, specifiers: &Specifiers) -> Parsed<Statement> {
        let Declarator { ty, span, attributes, .. } = declarator;
        if specifiers.is_kernel {
            return self.fail(span, "only a function can be a kernel");
        }
        let space = self.variable_space(&ty, specifiers.storage).or_else(|problem| self.fail(span, problem))?;
        self.check_half_is_enabled(&ty.ty, span);
        let align = self.check.align_of(&ty).max(attributes.aligned.unwrap_or(1));
        let lvalue = Lvalue { space, qualifiers: ty.qualifiers, align };
        let is_extern = specifiers.storage == Some(Storage::Extern);
        let (object, mut ty) = self.declare_object(name, ty.ty, lvalue, specifiers.storage)?;

        let initializer = self.eat(Kind::Assign).then(|| self.initializer(&mut ty)).transpose()?;
        if initializer.is_some() || !is_extern {
            self.check.size_of(&ty, span)?;
        }
        let is_fixed = (lvalue.qualifiers.is_const || space == Space::Constant) && !lvalue.qualifiers.is_volatile;
        let value = match initializer.as_ref().map(|initializer| &initializer.entries[..]) {
            // Its uses must stay, for the check to see them.
            Some([(_, value)]) if matches!(object, Object::Static(_)) && value.overflowing_conversion().is_some() => {
                None
            }
            Some([(_, value)]) if is_fixed && value.ty == ty => value.bits().cloned(),
            _ => None,
        };
        self.set_object_type(object, ty.clone());
        if initializer.is_some() {
            self.names.set(name.symbol, Binding::Object { object, ty, lvalue, value });
        }
        let initializer = match (object, initializer) {
            (Object::Static(index), Some(initializer)) => self.initialize_static(index, &initializer).map(|()| None)?,
            (_, initializer) => initializer,
        };
        Ok(Statement { kind: StatementKind::Declare(object, initializer), span: self.span_from(span) })
    }

    /// Makes the name visible, and returns the object with its type, which an earlier declaration may complete.
    fn declare_object(
        &mut self,
        name: Token,
        ty: CType,
        lvalue: Lvalue,
        storage: Option<Storage>,
    ) -> Parsed<(Object, CType)> {
        let Lvalue { space, align, .. } = lvalue;
        let variable = Variable { name: self.text(name).into_owned(), ty: ty.clone(), span: name.span };
        let is_defined = storage != Some(Storage::Extern);
        let has_linkage = self.function.is_none() || !is_defined;
        if has_linkage && let Some(earlier) = self.linked.get(&name.symbol).cloned() {
            let Binding::Object { object: object @ Object::Static(index), value, .. } = earlier else {
                return self.fail(name.span, format!("'{}' was declared as a function", variable.name));
            };
            let earlier = &mut self.check.program.statics[index];
            if !types::compatible(&earlier.variable.ty, &ty) || earlier.space != space {
                return self.fail(name.span, format!("redefinition of '{}' with another type", variable.name));
            }
            earlier.is_defined |= is_defined;
            let ty = if matches!(ty, CType::Array(_, None)) { earlier.variable.ty.clone() } else { ty };
            self.names.set(name.symbol, Binding::Object { object, ty: ty.clone(), lvalue, value });
            return Ok((object, ty));
        }
        let object = if space == Space::Private {
            self.new_local(variable, align)?
        } else {
            // Headers define samplers, which each program that includes them may then have.
            let is_shared = has_linkage && storage != Some(Storage::Static);
            let shared = if ty == CType::Sampler { Linkage::Inline } else { Linkage::External };
            let linkage = if is_shared { shared } else { Linkage::Internal };
            Object::Static(self.check.add_static(Static { variable, space, align, linkage, is_defined, initial: None }))
        };
        let binding = Binding::Object { object, ty: ty.clone(), lvalue, value: None };
        if has_linkage {
            self.linked.insert(name.symbol, binding.clone());
        }
        self.bind_new(name, binding);
        Ok((object, ty))
    }

    fn initialize_static(&mut self, index: StaticIndex, initializer: &Initializer) -> Parsed<()> {
        let object = &mut self.check.program.statics[index];
        let span = object.variable.span;
        object.is_defined = true;
        if object.space == Space::Local {
            return self.fail(span, "a variable in local memory cannot have an initialiser");
        } else if object.initial.replace(Default::default()).is_some() {
            return self.fail(self.previous_span(), "the variable is initialised twice");
        }
        self.check.program.statics[index].initial = Some(self.check.initial_bytes(initializer)?);
        Ok(())
    }

    pub(super) fn check_statics_are_initialized(&mut self, first: StaticIndex) {
        if self.check.diagnostics.has_errors() {
            return;
        }
        for object in &self.check.program.statics[first..] {
            if object.space == Space::Constant && object.is_defined && object.initial.is_none() {
                self.check
                    .diagnostics
                    .error(object.variable.span, "a variable in constant memory needs an initialiser");
            }
        }
    }
}
