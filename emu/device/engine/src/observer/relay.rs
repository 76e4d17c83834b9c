//! Listens to a launch, and passes what it hears to an observer's sinks.

use super::{Access, Lanes, Layout, Object, Observer, Probe, Sink};
use crate::program::LoadedKernel;
use crate::stepping::Inspector;
use wavegrind_analysis::{Root, pointer_uses};
use wavegrind_checks::{Check, Context, LaunchCheck, Names, locate};
use wavegrind_execution::{Allocation, Backing, Call, Dispatch, Event, Fault, PointerTarget, Problem};
use wavegrind_ir::{CType, Hazard, MAX_LANES, Op, Service, Space, lanes_of};
use wavegrind_passes::{Site, pointer};

/// An address in no object is cut to this, so that observers' sums cannot overflow.
const FARTHEST: i64 = 1 << 52;

/// Tells an observer of a launch, and returns what listens for it.
pub fn begin<'a>(observer: &'a dyn Observer, loaded: &LoadedKernel, dispatch: &Dispatch) -> Box<dyn LaunchCheck + 'a> {
    let kernel = dispatch.analysis();
    let location = |site: &Site| {
        let inst = site.inst.as_ref()?;
        let is_shown = matches!(inst.op, Op::Statement(_)) || pointer_uses(inst).next().is_some();
        is_shown.then(|| locate(kernel, site.origin, String::new()))?
    };
    observer.begin(Layout {
        grid: *dispatch.grid(),
        wavefront_width: dispatch.width() as u32,
        sites: loaded.locations.get_or_init(|| kernel.prepared.sites.iter().map(location).collect()).clone(),
        objects: (0..dispatch.allocations().len()).map(|allocation| Object::new(dispatch, allocation)).collect(),
    });
    Box::new(Sinks(observer))
}

impl Object {
    pub(crate) fn new(dispatch: &Dispatch, number: usize) -> Self {
        let allocation = &dispatch.allocations()[number];
        Self {
            name: Names(dispatch).plain_name(number).unwrap_or_default().into(),
            argument: if let Root::Param(number) = allocation.root { Some(number) } else { None },
            variable: if let Root::Object(pointer::Object::Global(id)) = allocation.root { Some(id) } else { None },
            ty: Names(dispatch).declared_type(number),
            space: allocation.space,
            is_image: allocation.image.is_some(),
            size: allocation.size,
            address: if let Backing::Local(offset) = allocation.backing { offset as u64 } else { allocation.address },
            storage: match &allocation.backing {
                Backing::Storage(storage, offset) => Some((storage.clone(), *offset)),
                _ => None,
            },
        }
    }
}

struct Sinks<'a>(&'a dyn Observer);

impl LaunchCheck for Sinks<'_> {
    fn for_group(&self) -> Box<dyn Check + '_> {
        Box::new(Relay(self.0.sink()))
    }
}

struct Relay<'a>(Box<dyn Sink + 'a>);

impl Check for Relay<'_> {
    fn attach(&mut self, cx: &mut Context) {
        let dispatch = cx.group.dispatch();
        (0..dispatch.allocations().len())
            .filter(|&number| is_shown(dispatch, number) && self.0.wants(number))
            .for_each(|number| cx.watch(number));
        cx.follow_groups();
    }

    fn begin_group(&mut self, cx: &mut Context) {
        self.0.begin_group(cx.group.number());
    }

    fn end_wavefront(&mut self, cx: &mut Context) {
        self.0.inspect(&Inspector::new(cx, None, cx.group.running_wavefront().lanes()));
    }

    fn end_group(&mut self, _: &mut Context) {
        self.0.end_group();
    }

    fn call(&mut self, cx: &mut Context, call: Call) {
        let wave = cx.group.running();
        match call.op() {
            Some(Op::Statement(_)) => {
                self.0.statement(call.site_number(), wave, call.mask());
                self.0.inspect(&Inspector::new(cx, Some(call.site_number()), call.mask()));
            }
            Some(&Op::Guard(Hazard::Probe(number))) => {
                self.0.probe(&Probe { cx, call, number, wave, mask: call.mask() })
            }
            _ => {}
        }
    }

    fn access(&mut self, cx: &mut Context, event: &Event) {
        let call = event.call();
        let footprint = event.footprint();
        let index = footprint.index;
        let step = index.rows.then_some(index.step);
        let access = Access {
            site: call.site_number(),
            origin: call.origin(),
            mode: event.kind(),
            object: footprint.allocation,
            bytes: event.bytes() as u32,
            wave: cx.group.running(),
            mask: footprint.mask,
            lanes: Lanes::Indexed { origin: footprint.origin, scale: footprint.scale, index: &index.lanes, step },
            faulty: false,
            is_piece: false,
            peek: &|offset| cx.group.peek(PointerTarget { allocation: footprint.allocation, offset }, 0),
            apply: &|lane, bytes| event.apply(lane, bytes),
        };
        self.show(call, access);
    }

    fn fault(&mut self, cx: &mut Context, fault: &Fault) {
        let Fault::Access(bad) = fault else { return };
        // These come as events too.
        if matches!(bad.problem, Problem::Misaligned | Problem::Forbidden)
            || !is_shown(cx.group.dispatch(), bad.allocation)
        {
            return;
        }
        let call = bad.call;
        let offsets = bad.offsets.map(|offset| offset.clamp(-FARTHEST, FARTHEST));
        let access = Access {
            site: call.site_number(),
            origin: call.origin(),
            mode: bad.kind(),
            object: bad.allocation,
            bytes: bad.bytes() as u32,
            wave: cx.group.running(),
            mask: bad.mask,
            lanes: Lanes::Listed(&offsets),
            faulty: true,
            is_piece: false,
            peek: &|offset| cx.group.peek(PointerTarget { allocation: bad.allocation, offset }, 0),
            apply: &|lane, bytes| bad.apply(lane, bytes),
        };
        self.show(call, access);
    }
}

impl Relay<'_> {
    #[inline]
    fn show(&mut self, call: Call, access: Access) {
        match call.op() {
            Some(Op::Service(Service::Printf(_))) => {}
            Some(Op::Service(_)) => {
                for lane in lanes_of(access.mask) {
                    let lanes = Lanes::Indexed {
                        origin: access.lanes.offset(lane),
                        scale: 0,
                        index: &[0; MAX_LANES],
                        step: Some(0),
                    };
                    self.0.access(&Access { mask: 1 << lane, lanes, is_piece: true, ..access });
                }
            }
            _ => self.0.access(&access),
        }
    }
}

/// Private memory is not shown, nor is a structure that the kernel takes by value.
fn is_shown(dispatch: &Dispatch, allocation: usize) -> bool {
    let Allocation { root, space, .. } = dispatch.allocations()[allocation];
    let is_record = |number: usize| matches!(dispatch.analysis().source().params[number].ty, CType::Record(_));
    space != Space::Private && !matches!(root, Root::Param(number) if is_record(number))
}
