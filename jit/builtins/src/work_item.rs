//! Functions that tell a work-item where it is.

use crate::Language;
use crate::builtin::{Builtin, FIXED};
use crate::expr::{Code, Expr};
use wavegrind_ir::{Query, Scalar};

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    let version_2 = language.version >= 200;
    Some(match name {
        "get_work_dim" => nullary("uint()", |code| code.query(Query::WorkDim)),
        "get_global_id" => {
            per_axis(0, |code, axis| code.query(Query::GroupStart(axis)) + wide(code, Query::LocalId(axis)))
        }
        "get_local_id" => per_axis(0, |code, axis| code.query(Query::LocalId(axis))),
        "get_group_id" => per_axis(0, |code, axis| code.query(Query::GroupId(axis))),
        "get_global_offset" => per_axis(0, |code, axis| code.query(Query::GlobalOffset(axis))),
        "get_global_size" => per_axis(1, |code, axis| code.query(Query::GlobalSize(axis))),
        "get_local_size" => per_axis(1, |code, axis| code.query(Query::LocalSize(axis))),
        "get_num_groups" => per_axis(1, |code, axis| code.query(Query::NumGroups(axis))),
        "get_enqueued_local_size" if version_2 => per_axis(1, |code, axis| code.query(Query::EnqueuedLocalSize(axis))),
        "get_global_linear_id" if version_2 => nullary("size_t()", global_linear_id),
        "get_local_linear_id" if version_2 => {
            nullary("size_t()", |code| local_linear_id(&[0, 1, 2].map(|axis| code.query(Query::LocalId(axis)))))
        }
        _ if language.subgroups => nullary("uint()", sub_group_query(name)?),
        _ => return None,
    })
}

type Nullary = for<'a> fn(Code<'a>) -> Expr<'a>;

fn sub_group_query(name: &str) -> Option<Nullary> {
    Some(match name {
        "get_sub_group_id" => |code| code.query(Query::Wavefront),
        "get_sub_group_local_id" => |code| code.query(Query::Lane),
        "get_sub_group_size" => sub_group_size,
        "get_max_sub_group_size" => max_sub_group_size,
        "get_num_sub_groups" => |code| wavefronts(group_size(code, Query::LocalSize)),
        "get_enqueued_num_sub_groups" => |code| wavefronts(group_size(code, Query::EnqueuedLocalSize)),
        _ => return None,
    })
}

fn nullary(signature: &'static str, body: Nullary) -> Builtin {
    Builtin::new(signature, FIXED, move |call| vec![body(call.code)])
}

/// A function of the dimension, which gives `beyond` past the third.
fn per_axis(beyond: i64, along: for<'a> fn(Code<'a>, u8) -> Expr<'a>) -> Builtin {
    Builtin::each("size_t(uint)", FIXED, move |[dimension]| {
        let code = dimension.code;
        let along = |axis| along(code, axis).cast(code.size_type());
        let beyond = code.int(code.size_type(), beyond);
        match dimension.known_bits() {
            Some(axis @ 0..3) => along(axis as u8),
            Some(_) => beyond,
            None => (0..3).fold(beyond, |rest, axis| dimension.eq(i64::from(axis)).pick(along(axis), rest)),
        }
    })
}

fn wide(code: Code<'_>, query: Query) -> Expr<'_> {
    code.query(query).cast(Scalar::ULong)
}

fn linear_id<'a>(ids: &[Expr<'a>], size: fn(u8) -> Query) -> Expr<'a> {
    let outer_axes = ids.iter().enumerate().rev().skip(1);
    outer_axes.fold(ids[ids.len() - 1], |outer, (axis, &id)| outer * id.code.query(size(axis as u8)) + id)
}

fn global_linear_id(code: Code<'_>) -> Expr<'_> {
    let start = |axis| code.query(Query::GroupStart(axis)) - code.query(Query::GlobalOffset(axis));
    linear_id(&[0, 1, 2].map(|axis| start(axis) + wide(code, Query::LocalId(axis))), Query::GlobalSize)
}

/// The position in the group of the work-item with these one to three `uint` ids.
pub fn local_linear_id<'a>(ids: &[Expr<'a>]) -> Expr<'a> {
    linear_id(ids, Query::LocalSize)
}

pub fn wavefront_width(code: Code<'_>) -> Expr<'_> {
    let width = code.builder().target.wavefront_width;
    code.int(Scalar::UInt, width.into())
}

fn group_size(code: Code<'_>, size: fn(u8) -> Query) -> Expr<'_> {
    code.query(size(0)) * code.query(size(1)) * code.query(size(2))
}

fn wavefronts(items: Expr<'_>) -> Expr<'_> {
    let width = wavefront_width(items.code);
    (items + width - 1) / width
}

pub fn max_sub_group_size(code: Code<'_>) -> Expr<'_> {
    group_size(code, Query::EnqueuedLocalSize).min(wavefront_width(code))
}

pub fn sub_group_size(code: Code<'_>) -> Expr<'_> {
    let width = wavefront_width(code);
    (group_size(code, Query::LocalSize) - code.query(Query::Wavefront) * width).min(width)
}
