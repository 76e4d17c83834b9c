//! How a type lies in memory, whether the host's compiler or ours has laid it out.

use wavegrind_ir::{CType, Scalar, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Integer,
    Float,
}

#[derive(Clone)]
pub enum Shape {
    Number(Class, u64),
    /// With its length and its size. A vector is one too.
    Array(Box<Shape>, u64, u64),
    Struct(Vec<Member>, u64),
    /// Bytes that may hold anything, such as a union, or an atomic that stands for a float.
    Opaque(u64),
}

#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub offset: u64,
    pub shape: Shape,
}

impl Member {
    pub fn is_padding(&self) -> bool {
        const WORDS: [&str; 7] = ["pad", "dummy", "unused", "reserved", "align", "filler", "spare"];
        let name = self.name.to_lowercase();
        WORDS.iter().any(|word| name.contains(word)) || name.chars().all(|c| c == '_' || c.is_ascii_digit())
    }
}

impl Shape {
    pub fn of(ty: &CType, target: Target) -> Self {
        let size = ty.size(target).unwrap_or(0);
        match ty {
            CType::Scalar(scalar) => Self::of_scalar(*scalar),
            CType::Vector(scalar, length) => Self::Array(Box::new(Self::of_scalar(*scalar)), (*length).into(), size),
            CType::Array(element, length) => {
                Self::Array(Box::new(Self::of(element, target)), length.unwrap_or(0), size)
            }
            CType::Record(record) if !record.is_union => {
                let fields = record.layout.get().into_iter().flat_map(|layout| &layout.fields);
                let members = fields.map(|field| Member {
                    name: field.name.clone(),
                    offset: field.offset,
                    shape: Self::of(&field.ty, target),
                });
                Self::Struct(members.collect(), size)
            }
            _ => Self::Opaque(size),
        }
    }

    /// Hosts hold a `half` as an integer, or as a class.
    fn of_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Half => Self::Opaque(scalar.size()),
            _ => Self::Number(if scalar.is_float() { Class::Float } else { Class::Integer }, scalar.size()),
        }
    }

    pub fn size(&self) -> u64 {
        match *self {
            Self::Number(_, size) | Self::Array(_, _, size) | Self::Struct(_, size) | Self::Opaque(size) => size,
        }
    }

    /// Its size with no padding at all.
    pub fn packed_size(&self) -> u64 {
        match self {
            Self::Array(element, length, _) => element.packed_size().saturating_mul(*length),
            Self::Struct(members, _) => members.iter().map(|member| member.shape.packed_size()).sum(),
            _ => self.size(),
        }
    }

    /// Less those that only pad.
    pub fn members(&self) -> Vec<&Member> {
        let Self::Struct(members, _) = self else { return Vec::new() };
        members.iter().filter(|member| !member.is_padding()).collect()
    }

    fn first_number(&self) -> Option<(Class, u64)> {
        match self {
            Self::Number(class, size) => Some((*class, *size)),
            Self::Array(element, ..) => element.first_number(),
            Self::Struct(members, _) => members.first()?.shape.first_number(),
            Self::Opaque(_) => None,
        }
    }

    /// The members of a kernel's struct, each with the host's of its name or else of its position.
    pub fn pair_with<'a>(&'a self, host: &'a Self) -> Vec<(&'a Member, &'a Member)> {
        let ours = self.members();
        let theirs = host.members();
        let find = |members: &[&'a Member], name: &str| members.iter().copied().find(|member| member.name == name);
        let partner = |(position, &member): (usize, &&'a Member)| {
            let in_its_place =
                theirs.get(position).filter(|other| theirs.len() == ours.len() && find(&ours, &other.name).is_none());
            Some((member, find(&theirs, &member.name).or(in_its_place.copied())?))
        };
        ours.iter().enumerate().filter_map(partner).collect()
    }

    /// The first place at which the host's type differs from this one of a kernel's. Padding at the end does not count.
    pub fn difference(&self, host: &Self) -> Option<Difference> {
        let differs = |kernel, host| Some(Difference { path: String::new(), kernel, host });
        match (self, host) {
            (Self::Struct(..), Self::Struct(..)) => self.pair_with(host).into_iter().find_map(|(ours, theirs)| {
                let at = |member: &Member| format!("at byte {}", member.offset);
                let found = if ours.offset == theirs.offset {
                    ours.shape.difference(&theirs.shape)
                } else {
                    differs(at(ours), at(theirs))
                }?;
                Some(Difference { path: format!(".{}{}", ours.name, found.path), ..found })
            }),
            (Self::Array(ours, length, _), Self::Array(theirs, ..))
                if !matches!(**ours, Self::Number(..) | Self::Opaque(_)) && !matches!(**theirs, Self::Number(..)) =>
            {
                let apart = |element: &Self| format!("made of elements of {} bytes", element.size());
                let is_strided = *length > 1 && ours.size() != theirs.size();
                let inner =
                    ours.difference(theirs).map(|found| Difference { path: format!("[0]{}", found.path), ..found });
                inner.or_else(|| differs(apart(ours), apart(theirs)).filter(|_| is_strided))
            }
            _ => {
                let (ours, theirs) = self.first_number().zip(host.first_number())?;
                // Programs pack integers into wider ones, and keep anything in an array of bytes.
                let is_repacked = self.size() == host.size()
                    && [ours, theirs]
                        .iter()
                        .any(|&(class, size)| class == Class::Integer && (size == 1 || ours.0 == theirs.0));
                let name = |(class, size)| {
                    format!("{} of size {size}", if class == Class::Float { "a float" } else { "an integer" })
                };
                differs(name(ours), name(theirs)).filter(|_| ours != theirs && !is_repacked)
            }
        }
    }
}

pub struct Difference {
    /// Such as `.bodies[0].mass`.
    pub path: String,
    /// Each completes "it is ...".
    pub kernel: String,
    pub host: String,
}
