//! Keywords, and the types and constants that need no declaration.

use crate::Dialect;
use wavegrind_ir::{CType, ImageAccess, ImageKind, Qualifiers, Scalar, Space, memory_order, memory_scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    /// A word of an arithmetic type's name, or `void`.
    Basic(Basic),
    Storage(Storage),
    Space(Space),
    Access(ImageAccess),
    Const,
    Volatile,
    Restrict,
    Inline,
    Kernel,
    Noreturn,
    Alignas,
    Attribute,
    Struct,
    Union,
    Enum,
    Typeof,
    Pipe,
    Extension,
    StaticAssert,
    Asm,
    If,
    Else,
    While,
    Do,
    For,
    Switch,
    Case,
    Default,
    Break,
    Continue,
    Goto,
    Return,
    Sizeof,
    Alignof,
    VecStep,
    Intrinsic(Intrinsic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Basic {
    Signed,
    Unsigned,
    Short,
    Long,
    Int,
    Char,
    Void,
    Bool,
    Float,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Typedef,
    Extern,
    Static,
    /// `auto` or `register`.
    Automatic,
}

/// An expression with a syntax of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    FunctionName,
    Generic,
    Offsetof,
    AsType,
    ConvertVector,
    ShuffleVector,
    IsConstant,
    TypesCompatible,
    Choose,
}

/// What a spelling means until the program declares it.
#[derive(Clone, Debug)]
pub(crate) enum Word {
    Plain,
    Keyword(Keyword),
    Type(CType),
    Constant(i128, Scalar),
}

impl Word {
    pub fn classify(spelling: &[u8], dialect: &Dialect) -> Self {
        let Ok(name) = str::from_utf8(spelling) else { return Self::Plain };
        let is_version_2 = dialect.language.version >= 200;
        let keyword = keyword(name).filter(|_| is_version_2 || !matches!(name, "pipe" | "generic"));
        (keyword.map(Self::Keyword))
            .or_else(|| builtin_type(name, dialect).map(Self::Type))
            .or_else(|| version_2_word(name, dialect).filter(|_| is_version_2 || name.starts_with("memory_scope")))
            .unwrap_or(match name {
                "true" | "false" => Self::Constant((name == "true").into(), Scalar::Bool),
                _ => Self::Plain,
            })
    }
}

pub(crate) fn is_keyword(name: &str) -> bool {
    keyword(name).is_some()
}

fn keyword(name: &str) -> Option<Keyword> {
    use Keyword as K;
    Some(match name {
        "void" => K::Basic(Basic::Void),
        "_Bool" => K::Basic(Basic::Bool),
        "char" => K::Basic(Basic::Char),
        "short" => K::Basic(Basic::Short),
        "int" => K::Basic(Basic::Int),
        "long" => K::Basic(Basic::Long),
        "float" => K::Basic(Basic::Float),
        "double" => K::Basic(Basic::Double),
        "signed" | "__signed" | "__signed__" => K::Basic(Basic::Signed),
        "unsigned" => K::Basic(Basic::Unsigned),
        "typedef" => K::Storage(Storage::Typedef),
        "extern" => K::Storage(Storage::Extern),
        "static" => K::Storage(Storage::Static),
        "auto" | "register" => K::Storage(Storage::Automatic),
        "private" | "__private" => K::Space(Space::Private),
        "local" | "__local" => K::Space(Space::Local),
        "global" | "__global" => K::Space(Space::Global),
        "constant" | "__constant" => K::Space(Space::Constant),
        "generic" | "__generic" => K::Space(Space::Generic),
        "read_only" | "__read_only" => K::Access(ImageAccess::ReadOnly),
        "write_only" | "__write_only" => K::Access(ImageAccess::WriteOnly),
        "read_write" | "__read_write" => K::Access(ImageAccess::ReadWrite),
        "const" | "__const" | "__const__" => K::Const,
        "volatile" | "__volatile" | "__volatile__" => K::Volatile,
        "restrict" | "__restrict" | "__restrict__" => K::Restrict,
        "inline" | "__inline" | "__inline__" => K::Inline,
        "kernel" | "__kernel" => K::Kernel,
        "_Noreturn" => K::Noreturn,
        "_Alignas" => K::Alignas,
        "__attribute__" | "__attribute" => K::Attribute,
        "struct" => K::Struct,
        "union" => K::Union,
        "enum" => K::Enum,
        "typeof" | "__typeof" | "__typeof__" => K::Typeof,
        "pipe" => K::Pipe,
        "__extension__" => K::Extension,
        "_Static_assert" => K::StaticAssert,
        "__asm" | "__asm__" => K::Asm,
        "if" => K::If,
        "else" => K::Else,
        "while" => K::While,
        "do" => K::Do,
        "for" => K::For,
        "switch" => K::Switch,
        "case" => K::Case,
        "default" => K::Default,
        "break" => K::Break,
        "continue" => K::Continue,
        "goto" => K::Goto,
        "return" => K::Return,
        "sizeof" => K::Sizeof,
        "_Alignof" | "__alignof" | "__alignof__" => K::Alignof,
        "vec_step" => K::VecStep,
        "__func__" | "__FUNCTION__" => K::Intrinsic(Intrinsic::FunctionName),
        "_Generic" => K::Intrinsic(Intrinsic::Generic),
        "__builtin_offsetof" => K::Intrinsic(Intrinsic::Offsetof),
        "__builtin_astype" => K::Intrinsic(Intrinsic::AsType),
        "__builtin_convertvector" => K::Intrinsic(Intrinsic::ConvertVector),
        "__builtin_shufflevector" => K::Intrinsic(Intrinsic::ShuffleVector),
        "__builtin_constant_p" => K::Intrinsic(Intrinsic::IsConstant),
        "__builtin_types_compatible_p" => K::Intrinsic(Intrinsic::TypesCompatible),
        "__builtin_choose_expr" => K::Intrinsic(Intrinsic::Choose),
        _ => return None,
    })
}

fn scalar(name: &str, dialect: &Dialect) -> Option<Scalar> {
    use Scalar::*;
    match name {
        "size_t" | "uintptr_t" => Some(dialect.size_t()),
        "ptrdiff_t" | "intptr_t" => Some(dialect.ptrdiff_t()),
        _ => [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
            .into_iter()
            .find(|scalar| scalar.name() == name),
    }
}

fn builtin_type(name: &str, dialect: &Dialect) -> Option<CType> {
    let (stem, digits) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    match (stem, digits) {
        ("bool", "") => Some(CType::Scalar(Scalar::Bool)),
        ("sampler_t", "") => Some(CType::Sampler),
        ("event_t", "") => Some(CType::Event),
        // Its argument is a buffer, whose first word counts.
        ("counter32_t", "") if dialect.has_extension("cl_ext_atomic_counters_32") => {
            Some(CType::pointer(CType::Scalar(Scalar::UInt), Space::Global, Qualifiers::default()))
        }
        ("cl_mem_fence_flags", "") => Some(CType::Scalar(Scalar::UInt)),
        (_, "") if stem.starts_with("image") => {
            let kind = ImageKind::ALL.into_iter().find(|kind| kind.type_name() == name)?;
            Some(CType::Image(kind, ImageAccess::ReadOnly))
        }
        (_, "") => scalar(stem, dialect).map(CType::Scalar),
        (_, "2" | "3" | "4" | "8" | "16") if !stem.ends_with("_t") => {
            Some(CType::Vector(scalar(stem, dialect)?, digits.parse().ok()?))
        }
        _ => None,
    }
}

/// The names of C11's atomics.
fn version_2_word(name: &str, dialect: &Dialect) -> Option<Word> {
    let value = match name {
        "memory_order" | "memory_scope" => return Some(Word::Type(CType::Scalar(Scalar::UInt))),
        "atomic_flag" => return Some(Word::Type(CType::Atomic(Scalar::Int))),
        "memory_order_relaxed" => memory_order::RELAXED,
        "memory_order_acquire" => memory_order::ACQUIRE,
        "memory_order_release" => memory_order::RELEASE,
        "memory_order_acq_rel" => memory_order::ACQUIRE_RELEASE,
        "memory_order_seq_cst" => memory_order::SEQUENTIALLY_CONSISTENT,
        "memory_scope_work_item" => memory_scope::WORK_ITEM,
        "memory_scope_sub_group" => memory_scope::SUB_GROUP,
        "memory_scope_work_group" => memory_scope::WORK_GROUP,
        "memory_scope_device" => memory_scope::DEVICE,
        "memory_scope_all_svm_devices" | "memory_scope_all_devices" => memory_scope::ALL_DEVICES,
        _ => {
            let scalar = scalar(name.strip_prefix("atomic_")?, dialect).filter(|scalar| scalar.size() >= 4)?;
            return Some(Word::Type(CType::Atomic(scalar)));
        }
    };
    Some(Word::Constant(value.into(), Scalar::Int))
}
