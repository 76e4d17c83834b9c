//! Overload resolution.
//!
//! A call that clang accepts gets clang's choice. One that clang finds ambiguous, such as
//! `max(unsigned, 0)`, is settled by the usual arithmetic conversions.

use crate::Language;
use crate::builtin::Builtin;
use crate::signature::{self, Element, Form, Pattern};
use std::fmt;
use std::sync::Arc;
use wavegrind_ir::{CType, ImageAccess, Scalar, Space, Target};

/// A built-in function, fitted to the arguments of one call.
#[derive(Clone)]
pub struct Overload {
    /// What each argument must be converted to. Only scalars ever change type.
    pub params: Vec<CType>,
    pub result: CType,
    pub name: Arc<str>,
    /// Whether clang would find no best overload for the call.
    pub is_ambiguous: bool,
    /// The values of the built-in's immediates.
    pub(crate) immediates: Vec<i64>,
    /// How often each argument is repeated: more than once if a scalar stands for a vector.
    pub(crate) copies: Vec<u8>,
    pub(crate) element: Scalar,
    pub(crate) width: u8,
    pub(crate) builtin: Builtin,
}

impl Overload {
    /// Whether passing it a pointer counts as an access of the pointee, as it does for an atomic or a second result.
    pub fn accesses_pointees(&self) -> bool {
        self.builtin.accesses_pointees
    }

    /// Takes the values of the arguments that must be constants, given what is known of each argument.
    pub fn bind_immediates(&mut self, constant: impl Fn(usize) -> Option<i64>) -> Result<(), String> {
        let missing = |index: usize| format!("argument {} of '{}' must be a constant integer", index + 1, self.name);
        let values = self.builtin.immediates.iter().map(|&index| constant(index).ok_or_else(|| missing(index)));
        self.immediates = values.collect::<Result<_, _>>()?;
        self.builtin.validation.as_ref().map_or(Ok(()), |validate| validate(&self.immediates))
    }
}

impl fmt::Debug for Overload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.result, list(&self.params))
    }
}

/// How well an argument fits a parameter, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    Promotion,
    Conversion,
    Widening,
    WrongPointee,
}

struct Candidate<'f> {
    form: &'f Form<'f>,
    element: Scalar,
    width: u8,
    ranks: Vec<Rank>,
    is_ambiguous: bool,
}

pub(crate) fn choose(name: &str, builtin: Builtin, args: &[CType], language: &Language) -> Result<Overload, String> {
    let signature = builtin.signature.clone();
    let forms = signature::parse(&signature, language);
    let given: Vec<_> = args.iter().filter_map(innermost_shape).collect();
    let is_available = |&scalar: &Scalar| match scalar {
        _ if builtin.types.len() == 1 || given.iter().any(|&(element, _)| element == scalar) => true,
        Scalar::Half => language.fp16,
        Scalar::Double => language.fp64,
        _ => true,
    };
    let types: Vec<_> = builtin.types.iter().copied().filter(is_available).collect();
    // `T` is a vector only if some argument is: `sqrt(x)` never widens its scalar.
    let is_given = |width: &&u8| **width == 1 || given.iter().any(|(_, given)| given == *width);
    let mut candidates = Vec::new();
    for form in forms.iter().filter(|form| form.params.len() == args.len()) {
        for &width in builtin.widths.iter().filter(is_given) {
            candidates.extend(
                types.iter().filter_map(|&element| Candidate::new(form, element, width, args, language.target)),
            );
        }
    }
    match best(candidates, args) {
        Some(candidate) => Ok(candidate.into_overload(name, builtin, args)),
        None => {
            let accepted = signature::describe(name, &signature, &types, builtin.widths);
            Err(format!("no overload of `{name}` takes ({}); it is declared as {accepted}", list(args)))
        }
    }
}

fn list(types: &[CType]) -> String {
    let name = |ty: &CType| match ty {
        CType::Image(_, ImageAccess::ReadOnly) => format!("read_only {ty}"),
        CType::Image(_, ImageAccess::WriteOnly) => format!("write_only {ty}"),
        CType::Image(_, ImageAccess::ReadWrite) => format!("read_write {ty}"),
        _ => ty.to_string(),
    };
    types.iter().map(name).collect::<Vec<_>>().join(", ")
}

fn innermost_shape(ty: &CType) -> Option<(Scalar, u8)> {
    match ty {
        CType::Pointer(pointee) => pointee.ty.shape(),
        _ => ty.shape(),
    }
}

fn best<'f>(mut candidates: Vec<Candidate<'f>>, args: &[CType]) -> Option<Candidate<'f>> {
    let pointers_fit = |candidate: &Candidate| !candidate.ranks.contains(&Rank::WrongPointee);
    let any_fits = candidates.iter().any(pointers_fit);
    candidates.retain(|candidate| pointers_fit(candidate) || !any_fits);
    let beats_all = |a: &Candidate| candidates.iter().all(|b| a.is_same_function(b) || a.beats(b));
    if let Some(index) = candidates.iter().position(beats_all) {
        return Some(candidates.swap_remove(index));
    }
    // A pointer of the wrong type says nothing about what was meant, and `abs(1.5f)` must not truncate.
    candidates.retain(|candidate| pointers_fit(candidate) && !candidate.truncates_a_float(args));
    let nearest = candidates.into_iter().min_by_key(|candidate| {
        let distance: u32 = candidate.ranks.iter().map(|&rank| rank as u32).sum();
        (candidate.common_type(args) != Some(candidate.element), distance)
    });
    Some(Candidate { is_ambiguous: true, ..nearest? })
}

impl<'f> Candidate<'f> {
    fn new(form: &'f Form<'f>, element: Scalar, width: u8, args: &[CType], target: Target) -> Option<Self> {
        let ranks = form.params.iter().zip(args).map(|(param, arg)| rank(param, element, width, arg, target));
        Some(Self { form, element, width, ranks: ranks.collect::<Option<_>>()?, is_ambiguous: false })
    }

    /// Two widths give the same function if the form does not depend on the width.
    fn is_same_function(&self, other: &Self) -> bool {
        std::ptr::eq(self.form, other.form) && self.element == other.element && self.ranks == other.ranks
    }

    fn beats(&self, other: &Self) -> bool {
        self.ranks != other.ranks && self.ranks.iter().zip(&other.ranks).all(|(own, other)| own <= other)
    }

    fn truncates_a_float(&self, args: &[CType]) -> bool {
        let is_float = |ty: &CType| ty.shape().is_some_and(|(scalar, _)| scalar.is_float());
        let params = self.form.params.iter().map(|param| param.instantiate(self.element, self.width));
        params.zip(args).any(|(param, arg)| is_float(arg) && param.is_some_and(|param| !is_float(&param)))
    }

    /// What the usual arithmetic conversions make of the arguments that are given for `T`.
    fn common_type(&self, args: &[CType]) -> Option<Scalar> {
        let is_generic = |(param, _): &(&Pattern, &CType)| matches!(param, Pattern::Number(Element::Generic, _));
        let elements = self.form.params.iter().zip(args).filter(is_generic).filter_map(|(_, arg)| arg.shape());
        elements.map(|(scalar, _)| scalar.max(Scalar::Int)).max()
    }

    fn into_overload(self, name: &str, builtin: Builtin, args: &[CType]) -> Overload {
        let Self { form, element, width, is_ambiguous, .. } = self;
        let fit = |(param, arg): (&Pattern, &CType)| match (param.instantiate(element, width), arg) {
            (Some(CType::Vector(scalar, copies)), CType::Scalar(_)) => (CType::Scalar(scalar), copies),
            (Some(CType::Event | CType::Sampler), CType::Scalar(_)) => (CType::Scalar(Scalar::UInt), 1),
            (ty, _) => (ty.unwrap_or_else(|| arg.clone()), 1),
        };
        let (params, copies) = form.params.iter().zip(args).map(fit).unzip();
        let result = form.result.instantiate(element, width).unwrap_or_else(|| pointer_result(&form.result, &args[0]));
        let immediates = vec![0; builtin.immediates.len()];
        Overload { params, result, name: name.into(), is_ambiguous, immediates, copies, element, width, builtin }
    }
}

/// A function that returns a pointer returns its first argument, perhaps in another space.
fn pointer_result(result: &Pattern, first: &CType) -> CType {
    match (result, first) {
        (Pattern::Pointer { space: Some(space), .. }, CType::Pointer(to)) => {
            CType::pointer(to.ty.clone(), *space, to.qualifiers)
        }
        _ => first.clone(),
    }
}

fn rank(param: &Pattern, element: Scalar, width: u8, arg: &CType, target: Target) -> Option<Rank> {
    match (param, arg) {
        (Pattern::Pointer { to, space, is_const }, CType::Pointer(given)) => {
            let space_fits = space.map_or(*is_const || given.space != Space::Constant, |space| space == given.space);
            let wanted = to.instantiate(element, width)?;
            let fits = wanted == CType::Void || wanted == given.ty;
            space_fits.then_some(if fits { Rank::Exact } else { Rank::WrongPointee })
        }
        (Pattern::Image { name, forbidden }, CType::Image(kind, access)) => {
            (*name == kind.type_name() && *forbidden != Some(*access)).then_some(Rank::Exact)
        }
        (Pattern::OfSize(size), CType::Scalar(_) | CType::Vector(..) | CType::Pointer(_)) => {
            (arg.size(target) == Some(*size)).then_some(Rank::Exact)
        }
        _ => value_rank(&param.instantiate(element, width)?, arg),
    }
}

fn value_rank(param: &CType, arg: &CType) -> Option<Rank> {
    match (param, arg) {
        _ if param == arg => Some(Rank::Exact),
        (CType::Scalar(Scalar::Int), CType::Scalar(from)) if *from < Scalar::Int => Some(Rank::Promotion),
        (CType::Scalar(Scalar::Double), CType::Scalar(Scalar::Float)) => Some(Rank::Promotion),
        (CType::Scalar(_), CType::Scalar(_)) => Some(Rank::Conversion),
        (CType::Vector(..), CType::Scalar(_)) => Some(Rank::Widening),
        (CType::Event | CType::Sampler, CType::Scalar(from)) if !from.is_float() => Some(Rank::Conversion),
        _ => None,
    }
}
