//! Data-parallel primitives: moves within and between rows of 16 lanes. A bank is four lanes of a row.

use super::Processor;
use super::lanes::{NO_LANE, agreed, quad_source, read_or, wrapped};
use crate::builtin::{Builtin, FIXED};
use crate::call::Call;
use crate::convert::pack;
use crate::expr::Expr;
use crate::group::shuffle;
use wavegrind_ir::Query;
use wavegrind_ir::Scalar::*;

const ROW: i64 = 16;

pub fn find(name: &str, processor: Processor) -> Option<Builtin> {
    let check = move |immediates: &[i64]| check_control(immediates[0], processor);
    Some(match name {
        "mov_dpp" => Builtin::new("int(int, int, int, int, bool)", FIXED, |call| vec![Move::read(call, 0).make(None)])
            .immediates(&[1, 2, 3, 4])
            .validated(check),
        "update_dpp" => Builtin::new("int(int, int, int, int, int, bool)", FIXED, |call| {
            vec![Move::read(call, 1).make(Some(call.arg(0)))]
        })
        .immediates(&[2, 3, 4, 5])
        .validated(check),
        "mov_dpp8" => Builtin::each("uint(uint, uint)", FIXED, |[x, selectors]| {
            let lane = x.code.query(Query::Lane);
            read_or(x, (lane & !7) | ((selectors >> ((lane & 7) * 3)) & 7), x.constant(0))
        })
        .immediates(&[1]),
        "permlane16" => gather_by_table(0),
        "permlanex16" => gather_by_table(ROW),
        "permlane16_var" => gather_by_lane(0),
        "permlanex16_var" => gather_by_lane(ROW),
        _ => return None,
    })
}

fn check_control(control: i64, processor: Processor) -> Result<(), String> {
    let is_rdna = processor.major >= 10;
    let (exists, cards) = match control {
        0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => return Ok(()),
        0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => (!is_rdna, "before gfx10"),
        0x150..=0x15f => (is_rdna || processor.is_cdna2_or_later(), "since gfx90a"),
        0x160..=0x16f => (is_rdna, "since gfx10"),
        _ => return Err(format!("{control:#x} is not a DPP control")),
    };
    if exists { Ok(()) } else { Err(format!("the DPP control {control:#x} exists only {cards}")) }
}

/// The lane that a control makes each lane read, or [`NO_LANE`].
fn source_of(lane: Expr<'_>, control: i64) -> Expr<'_> {
    let count = control % ROW;
    let row_start = lane & -ROW;
    let place = lane & (ROW - 1);
    match control {
        0..=0xff => quad_source(lane, control),
        // Shifts to the left and the right, and a rotation to the right, within a row.
        0x101..=0x10f => (lane + count).unless(place.ge(ROW - count), NO_LANE),
        0x111..=0x11f => (lane - count).unless(place.lt(count), NO_LANE),
        0x121..=0x12f => row_start | ((lane - count) & (ROW - 1)),
        // A shift and a rotation of the whole wavefront by one lane, to the left and then to the right.
        0x130 => (lane + 1).unless(wrapped(lane + 1).eq(0), NO_LANE),
        0x134 => wrapped(lane + 1),
        0x138 => (lane - 1).unless(lane.eq(0), NO_LANE),
        0x13c => wrapped(lane - 1),
        // Mirror images of a row and of half a row.
        0x140 => lane ^ 15,
        0x141 => lane ^ 7,
        // The last lane of each row goes to the next row, and lane 31 to the upper half.
        0x142 => (row_start - 1).unless(lane.lt(ROW), NO_LANE),
        0x143 => lane.constant(31).unless(lane.lt(32), NO_LANE),
        // One lane goes to its whole row.
        0x150..=0x15f => row_start | count,
        _ => lane ^ count,
    }
}

/// A `v_mov_b32` with a DPP control.
struct Move<'a> {
    value: Expr<'a>,
    source: Expr<'a>,
    /// Whether the masks of rows and banks let the lane be written.
    is_enabled: Expr<'a>,
    /// `bound_ctrl`: whether a lane with no active source gets 0. Otherwise it is not written.
    fills_with_zero: bool,
}

impl<'a> Move<'a> {
    /// From the arguments that start at this one.
    fn read(call: &Call<'a>, first: usize) -> Self {
        let lane = call.code.query(Query::Lane);
        let [control, rows, banks, bound_control] = [1, 2, 3, 4].map(|index| call.immediate(first + index));
        let enabled = (lane.constant(rows) >> (lane >> 4)) & (lane.constant(banks) >> ((lane >> 2) & 3));
        Self {
            value: call.arg(first),
            source: source_of(lane, control),
            is_enabled: (enabled & 1).ne(0),
            fills_with_zero: bound_control != 0,
        }
    }

    /// A lane that is not written keeps `old`. With none, it is undefined.
    fn make(self, old: Option<Expr<'a>>) -> Expr<'a> {
        let Self { value, source, is_enabled, fills_with_zero } = self;
        let undefined_where_disabled = |source| shuffle(value, is_enabled.pick(source, NO_LANE));
        match old {
            _ if fills_with_zero => {
                let kept = old.unwrap_or_else(|| undefined_where_disabled(value.code.query(Query::Lane)));
                is_enabled.pick(read_or(value, source, value.constant(0)), kept)
            }
            Some(old) => is_enabled.pick(read_or(value, source, old), old),
            None => undefined_where_disabled(source),
        }
    }
}

/// Two words have four bits for each lane of a row.
fn gather_by_table(other_row: i64) -> Builtin {
    let builtin = Builtin::new("uint(uint, uint, uint, uint, bool, bool)", FIXED, move |call| {
        let table = pack(&[2, 3].map(|index| agreed(call.arg(index), "lanes to read")), ULong);
        let place = call.code.query(Query::Lane) & (ROW - 1);
        vec![gather(call, (table >> (place << 2).cast(ULong)).cast(UInt), other_row)]
    });
    builtin.immediates(&[4, 5])
}

fn gather_by_lane(other_row: i64) -> Builtin {
    let signature = "uint(uint, uint, uint, bool, bool)";
    Builtin::new(signature, FIXED, move |call| vec![gather(call, call.arg(2), other_row)]).immediates(&[3, 4])
}

/// Reads a place of the lane's row or, if `other_row` is 16, of the row that is paired with it.
fn gather<'a>(call: &Call<'a>, place: Expr<'a>, other_row: i64) -> Expr<'a> {
    let old = call.arg(0);
    let value = call.arg(1);
    let fetches_inactive = call.immediate(call.args.len() - 2) != 0;
    let fills_with_zero = call.immediate(call.args.len() - 1) != 0;
    let source = ((call.code.query(Query::Lane) & -ROW) ^ other_row) | (place & (ROW - 1));
    if fetches_inactive {
        return shuffle(value, source);
    }
    read_or(value, source, if fills_with_zero { value.constant(0) } else { old })
}
