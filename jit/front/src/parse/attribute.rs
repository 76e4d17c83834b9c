//! GNU attributes.

use super::{Keyword, Parsed, Parser};
use crate::Dialect;
use wavegrind_ir::{CType, Span};
use wavegrind_preprocess::Kind;

const MAX_ALIGNMENT: i128 = 1 << 16;

const WITH_EFFECT: &[&str] = &[
    "aligned",
    "packed",
    "overloadable",
    "weak",
    "ext_vector_type",
    "vector_size",
    "reqd_work_group_size",
    "work_group_size_hint",
    "vec_type_hint",
];

/// Hints, which change no result.
const WITHOUT_EFFECT: &str = "always_inline annotate cold const convergent deprecated endian fallthrough flatten format hot may_alias \
    nodebug noduplicate noinline nonnull noreturn nosvm nothrow opencl_unroll_hint optnone pure unused used \
    visibility warn_unused_result";

/// Those that only ROCm's compiler has. All but the first are hints.
const OF_ROCM: &str = "amdgpu_flat_work_group_size amdgpu_num_sgpr amdgpu_num_vgpr amdgpu_waves_per_eu";

/// Ignoring one of these would change what the program means.
const UNSUPPORTED: &str = "address_space alias cleanup enable_if ifunc matrix_type mode ms_struct opencl_constant \
    opencl_generic opencl_global opencl_local opencl_private transparent_union weakref";

/// `__name__` is another spelling of `name`.
fn plain_name(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

pub(crate) fn is_known_attribute(name: &str, dialect: &Dialect) -> bool {
    let of_rocm = OF_ROCM.split(' ').filter(|_| dialect.language.processor.is_some());
    WITH_EFFECT.iter().copied().chain(WITHOUT_EFFECT.split(' ')).chain(of_rocm).any(|known| known == plain_name(name))
}

#[derive(Clone, Copy, Debug)]
enum VectorSize {
    Components(i128),
    Bytes(i128),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Attributes {
    pub aligned: Option<u64>,
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub is_weak: bool,
    pub forces_inlining: bool,
    pub forbids_inlining: bool,
    pub required_group_size: Option<[u32; 3]>,
    pub max_group_size: Option<u32>,
    /// As `CL_KERNEL_ATTRIBUTES` spells them.
    pub of_kernel: Vec<String>,
    vector: Option<(VectorSize, Span)>,
}

impl Parser<'_> {
    /// `attributes: ("__attribute__" "(" "(" attribute? ("," attribute?)* ")" ")")*`
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Parsed<()> {
        while self.eat_keyword(Keyword::Attribute) {
            self.parenthesized(|this| this.parenthesized(|this| this.comma_separated(|this| this.attribute(into))))?;
        }
        Ok(())
    }

    pub(super) fn skip_attributes(&mut self) -> Parsed<()> {
        self.attributes(&mut Attributes::default())
    }

    /// The index of the first token from `at` on that is not part of an attribute.
    pub(super) fn after_attributes(&self, mut at: usize) -> usize {
        while self.keyword_of(self.tokens[at]) == Some(Keyword::Attribute) {
            at = self.after_group(at + 1);
        }
        at
    }

    /// `attribute: identifier ("(" arguments ")")?`
    fn attribute(&mut self, into: &mut Attributes) -> Parsed<()> {
        if !self.is(Kind::Identifier) {
            return Ok(());
        }
        let token = self.advance();
        match plain_name(&self.text(token)) {
            "aligned" if !self.is(Kind::OpenParen) => into.aligned = into.aligned.max(Some(16)),
            "aligned" => into.aligned = into.aligned.max(Some(self.alignment()?)),
            "packed" => into.is_packed = true,
            "overloadable" => into.is_overloadable = true,
            "weak" => into.is_weak = true,
            "always_inline" => into.forces_inlining = true,
            "noinline" | "optnone" => into.forbids_inlining = true,
            name @ ("ext_vector_type" | "vector_size") => {
                let size = if name == "vector_size" { VectorSize::Bytes } else { VectorSize::Components };
                into.vector = Some((size(self.parenthesized(Self::integer_constant)?), token.span));
            }
            name @ ("reqd_work_group_size" | "work_group_size_hint") => {
                let size @ [x, y, z] = self.group_size(token.span)?;
                into.of_kernel.push(format!("{name}({x},{y},{z})"));
                if name == "reqd_work_group_size" {
                    into.required_group_size = Some(size);
                }
            }
            "amdgpu_flat_work_group_size" if self.check.dialect.language.processor.is_some() => {
                into.max_group_size = Some(self.greatest_flat_size(token.span)?);
            }
            name @ "intel_reqd_sub_group_size"
                if self.check.dialect.has_extension("cl_intel_required_subgroup_size") =>
            {
                let size = self.parenthesized(Self::integer_constant)?;
                let width = self.check.dialect.language.target.wavefront_width;
                if size == width.into() {
                    into.of_kernel.push(format!("{name}({size})"));
                } else {
                    // AMD's compiler builds such a kernel too.
                    let warning = format!("'{name}({size})' is ignored: a sub-group has {width} work-items");
                    self.check.diagnostics.warning(token.span, warning);
                }
            }
            "vec_type_hint" => {
                into.of_kernel.push(format!("vec_type_hint({})", self.parenthesized(Self::type_name)?.ty))
            }
            name if UNSUPPORTED.split(' ').any(|unsupported| unsupported == name) => {
                return self.fail(token.span, format!("the attribute '{name}' is not supported"));
            }
            name => {
                if !is_known_attribute(name, &self.check.dialect) {
                    self.check.diagnostics.warning(token.span, format!("unknown attribute '{name}' ignored"));
                }
                if self.is(Kind::OpenParen) {
                    self.at = self.after_group(self.at);
                }
            }
        }
        Ok(())
    }

    fn group_size(&mut self, span: Span) -> Parsed<[u32; 3]> {
        let sizes = self.parenthesized(|this| this.comma_separated(Self::integer_constant))?;
        let valid = sizes.into_iter().map(|size| u32::try_from(size).ok().filter(|&size| size > 0));
        match valid.collect::<Vec<_>>()[..] {
            [Some(x), Some(y), Some(z)] => Ok([x, y, z]),
            _ => self.fail(span, "a work-group size is three numbers greater than 0"),
        }
    }

    /// `"(" least "," greatest ")"`
    fn greatest_flat_size(&mut self, span: Span) -> Parsed<u32> {
        match self.parenthesized(|this| this.comma_separated(Self::integer_constant))?[..] {
            // That leaves it to the card.
            [0, 0] => Ok(u32::MAX),
            [least, greatest] if (1..=greatest).contains(&least) => Ok(u32::try_from(greatest).unwrap_or(u32::MAX)),
            _ => self.fail(span, "a flat work-group size is a least and a greatest number of work-items"),
        }
    }

    /// `alignment: "(" (type-name | constant-expression) ")"`
    pub(super) fn alignment(&mut self) -> Parsed<u64> {
        let span = self.peek_ahead(1).span;
        let bytes = self.parenthesized(|this| match this.starts_type(this.peek()) {
            true => this.type_name().map(|ty| this.check.align_of(&ty).into()),
            false => this.integer_constant(),
        })?;
        if !(1..=MAX_ALIGNMENT).contains(&bytes) || bytes.count_ones() != 1 {
            return self.fail(span, format!("an alignment must be a power of 2, up to {MAX_ALIGNMENT}"));
        }
        Ok(bytes as u64)
    }

    /// Makes a vector of the type if the attributes ask for one.
    pub(super) fn apply_vector_size(&mut self, ty: &mut CType, attributes: &mut Attributes) -> Parsed<()> {
        let Some((size, span)) = attributes.vector.take() else { return Ok(()) };
        let scalar = match *ty {
            CType::Scalar(scalar) if *ty != crate::types::BOOL => scalar,
            _ => return self.fail(span, format!("invalid vector element type '{ty}'")),
        };
        let count = match size {
            VectorSize::Components(count) => count,
            VectorSize::Bytes(bytes) => bytes / i128::from(scalar.size()),
        };
        if !matches!(count, 2 | 3 | 4 | 8 | 16) {
            return self.fail(span, format!("a vector has 2, 3, 4, 8 or 16 components, not {count}"));
        }
        *ty = CType::Vector(scalar, count as u8);
        Ok(())
    }
}
