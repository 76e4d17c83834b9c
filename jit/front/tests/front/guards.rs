//! Which expressions get a guard.

use crate::module;
use wavegrind_ir::{Hazard, Module, Op};

fn hazards(module: &Module) -> impl Iterator<Item = &Hazard> {
    let insts = module.functions.values().flat_map(|function| function.blocks.values()).flat_map(|block| &block.insts);
    insts.filter_map(|inst| if let Op::Guard(hazard) = &inst.op { Some(hazard) } else { None })
}

/// The lengths of the inner arrays whose subscripts are guarded.
fn guarded_lengths(statement: &str) -> Vec<u32> {
    let module = module(format!(
        "typedef struct {{ int x[4], rows[2][3]; float f[5]; int flexible[1]; }} S;
        kernel void k(global S *s, int i, local int *l) {{ {statement}; }}"
    ));
    let length = |hazard: &Hazard| if let Hazard::LeavesArray { length, .. } = *hazard { Some(length) } else { None };
    hazards(&module).filter_map(length).collect()
}

#[test]
fn a_subscript_is_guarded_where_its_element_is_accessed() {
    let cases: [(&str, &[u32]); 11] = [
        ("s->x[4] = 1", &[4]),
        ("*&s->x[4] = 1", &[4]),
        ("__builtin_nontemporal_store(1, &s->x[4])", &[4]),
        ("atomic_inc(&s->x[4])", &[4]),
        ("atomic_inc(s->x + i)", &[4]),
        ("atomic_inc(&s->rows[i][i])", &[2, 3]),
        ("atomic_inc(s->rows[i])", &[2]),
        ("atomic_xchg((volatile global uint *)&s->f[i], 1)", &[5]),
        ("fract(1.5f, &s->f[i])", &[5]),
        ("frexp(1.5f, &s->x[i])", &[4]),
        ("__builtin_add_overflow(i, i, &s->x[i])", &[4]),
    ];
    for (statement, lengths) in cases {
        assert_eq!(guarded_lengths(statement), lengths, "{statement}");
    }
}

#[test]
fn a_subscript_that_only_forms_an_address_or_cannot_be_outside_has_no_guard() {
    let statements = [
        "global int *end = &s->x[4]",
        "atomic_inc(&s->x[3])",
        "atomic_inc(&s->x[4] - 1)",
        "atomic_inc(&s->x[0] + i)",
        "atomic_inc(&s->flexible[i])",
        "vload2(-1, &s->x[4])",
        "prefetch(&s->x[4], 0)",
        "async_work_group_copy(l, &s->x[4], 0, 0)",
    ];
    for statement in statements {
        assert_eq!(guarded_lengths(statement), [], "{statement}");
    }
}
