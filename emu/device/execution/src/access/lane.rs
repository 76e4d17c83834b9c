//! The slow path: an access one lane at a time, with every fault announced and made harmless.

use super::scalar::ScalarRef;
use super::{UniformAddress, atomic};
use crate::group::Next;
use crate::request::AccessRequest;
use crate::{AccessKind, Call, Error, Group, PointerTarget, UndefinedBits, bounds, lanes_where};
use wavegrind_ir::{AtomicOp, MAX_LANES, Type, lanes_of};

/// The most components that one access has.
const MAX_COMPONENTS: usize = 16;

/// Carries out any access; returns as a handler does.
#[cold]
pub fn access(group: &mut Group, call: Call, uniform: UniformAddress) -> u32 {
    group.guarded(call, |group| {
        let site = &call.site().access;
        if let lanes @ 1.. = site.undefined_addresses(call) {
            group.announce_undefined(call, UndefinedBits::InAddress { lanes });
        }
        let dispatch = group.dispatch();
        let mut targets = [PointerTarget::default(); MAX_LANES];
        for lane in lanes_of(call.mask()) {
            targets[lane] = dispatch.target_of(dispatch.resolve(site.geometry.roots, pointer(call, uniform, lane)));
        }
        bounds::check_lanes(group, call, AccessRequest::of_site(call), &targets);

        let keeps_undefined = announce_undefined_stores(group, call, &targets);

        let mut undefined = [[0; MAX_COMPONENTS]; MAX_LANES];
        for lane in lanes_of(call.mask()) {
            for (component, undefined) in undefined[lane][..site.transfer.homes.len()].iter_mut().enumerate() {
                let target = targets[lane].plus(component * site.element_bytes as usize);
                *undefined = Component {
                    call,
                    lane,
                    component,
                    target,
                    keeps_undefined: keeps_undefined[lane] >> component & 1 != 0,
                }
                .carry_out(group)?;
            }
        }
        if call.results().len() == 0 {
            return Ok(Next::Continue);
        }
        Ok(group.load_undefined(call, |lane, component| undefined[lane][component], |lane| targets[lane]))
    })
}

/// For each lane, a bit for each component whose undefined bits memory is to keep.
fn announce_undefined_stores(group: &Group, call: Call, targets: &[PointerTarget; MAX_LANES]) -> [u32; MAX_LANES] {
    let site = &call.site().access;
    let mut kept = [0; MAX_LANES];
    if site.kind != AccessKind::Store || !site.stores_undefined(call) {
        return kept;
    }
    let is_stored = |lane: usize| group.scalar(targets[lane], site.element_bytes as usize, lane, site.kind).is_some();
    let mut rest = lanes_where(call.mask(), is_stored);
    while let Some(first) = lanes_of(rest).next() {
        let lanes = lanes_where(rest, |lane| targets[lane].allocation == targets[first].allocation);
        let components = group.announce_undefined_store(call, lanes, |lane| targets[lane]);
        lanes_of(lanes).for_each(|lane| kept[lane] = components);
        rest &= !lanes;
    }
    kept
}

fn pointer(call: Call, uniform: UniformAddress, lane: usize) -> u64 {
    let site = &call.site().access;
    let Some(index) = call.index().map(|index| index.get(lane)) else { return uniform.base };
    let narrow = (index as u32).wrapping_add(uniform.addend);
    let extended = match site.geometry.least_index {
        _ if site.has_wide_index => index,
        0 => narrow.into(),
        _ => narrow as i32 as u64,
    };
    uniform.base.wrapping_add(extended.wrapping_mul(site.geometry.scale.into()))
}

/// One component of one lane's access.
#[derive(Clone, Copy)]
struct Component<'a> {
    call: Call<'a>,
    lane: usize,
    component: usize,
    target: PointerTarget,
    /// Whether memory is to keep the undefined bits of what it stores.
    keeps_undefined: bool,
}

/// What a component has read.
#[derive(Default)]
struct Loaded {
    bits: u64,
    undefined: u64,
}

impl Component<'_> {
    /// Returns the undefined bits of what it has read.
    fn carry_out(self, group: &mut Group) -> Result<u64, Error> {
        let site = &self.call.site().access;
        let loaded = match (group.scalar(self.target, site.element_bytes as usize, self.lane, site.kind), site.kind) {
            (None, _) => Loaded::default(),
            (Some(scalar), AccessKind::Load) => {
                Loaded { bits: group.read(scalar), undefined: group.undefined_bits(scalar) }
            }
            (Some(scalar), AccessKind::Store) => return self.store(group, scalar).map(|()| 0),
            (Some(scalar), AccessKind::Atomic(op)) => self.update(group, scalar, op)?,
        };
        if let Some(result) = self.call.results().nth(self.component) {
            result.bits().set(self.lane, loaded.bits);
        }
        Ok(loaded.undefined)
    }

    fn store(self, group: &mut Group, scalar: ScalarRef) -> Result<(), Error> {
        let value = self.call.arg(self.component);
        group.write(
            scalar,
            value.get(self.lane),
            if self.keeps_undefined { value.undefined_bits(self.lane) } else { 0 },
        )
    }

    fn update(self, group: &mut Group, scalar: ScalarRef, op: AtomicOp) -> Result<Loaded, Error> {
        let Self { call, lane, target, .. } = self;
        let ty = Type::integer(call.element_bytes().into());
        let operands = atomic::operands(call, lane);
        let old = group.update(scalar, |old| atomic::apply(op, ty, old, operands));
        let shadows = group.combine_undefined(call, op, lane, target, group.undefined_bits(scalar));
        group.set_undefined_bits(scalar, shadows.word)?;
        Ok(Loaded { bits: old, undefined: shadows.result })
    }
}
