//! What all the groups of one launch share.

use crate::allocation::{Addresses, Backing, Description, Zone};
use crate::checks::race;
use crate::checks::uninitialized::Shadows;
use crate::kernel::{Compiled, Kernel, Root};
use crate::observer::Control;
use crate::signature::Statements;
use crate::{Argument, Error, Grid, Launch, Printed, Program, Region, Settings, Usage};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use wavegrind_codegen::{Object, Place, Variant, abi};
use wavegrind_findings::Kind;
use wavegrind_ir::{CType, GlobalId, KernelParam, MAX_GROUP_SIZE, Query, Space, little_endian};
use wavegrind_memory::Storage;

/// Far above what any card has; the device checks its own limits first.
const MAX_LOCAL_BYTES: u64 = 16 << 20;
/// A local argument is aligned for every type.
const LOCAL_ARGUMENT_ALIGN: u64 = 128;

/// A query whose answer is `offset + factor * id[axis]`, for a group's id.
#[derive(Clone, Copy)]
pub struct GroupQuery {
    pub home: u32,
    pub axis: usize,
    pub factor: u64,
    pub offset: u64,
}

impl GroupQuery {
    fn new(query: Query, place: Place, grid: Grid) -> Option<Self> {
        let (Query::GroupId(axis) | Query::GroupStart(axis)) = query else { return None };
        let axis = usize::from(axis);
        let (factor, offset) = match query {
            Query::GroupId(_) => (1, 0),
            _ => (grid.local[axis].into(), grid.offset[axis]),
        };
        Some(Self { home: place.offset()?, axis, factor, offset })
    }
}

pub struct Run<'a> {
    pub kernel: &'a Kernel,
    pub statements: &'a Statements,
    pub grid: Grid,
    pub settings: &'a Settings,
    pub control: Control<'a>,
    /// By allocation number.
    pub descriptions: Vec<Description>,
    /// The kernel's arguments, as each frame holds them.
    pub params: Vec<(Place, u64)>,
    pub group_queries: Vec<GroupQuery>,
    pub groups: [u64; 3],
    /// How many groups along x have the full width.
    pub whole_groups_in_row: u64,
    /// The size of a group's local memory.
    pub local_bytes: u64,
    pub tracks_undefined: bool,
    pub shadows: Shadows,
    pub printed: Mutex<Printed>,
    /// Set to end the launch early.
    pub abandoned: AtomicBool,
    /// Whether several threads work on it.
    pub parallel: AtomicBool,
    pub races: race::Detector,
    addresses: Addresses,
}

impl<'a> Run<'a> {
    pub fn new(
        program: &'a Program,
        kernel: &'a Kernel,
        launch: &Launch,
        settings: &'a Settings,
    ) -> Result<Self, Error> {
        let (grid, source, groups) = (launch.grid, kernel.source(), count_groups(launch.grid)?);
        if launch.arguments.len() != source.params.len() {
            return Err(Error::Refused(format!(
                "`{}` takes {} arguments, not {}",
                source.name,
                source.params.len(),
                launch.arguments.len()
            )));
        }
        let queries = kernel.plan.frame.queries.iter();
        let mut run = Self {
            kernel,
            statements: &program.statements,
            grid,
            settings,
            control: Control::default(),
            descriptions: Vec::new(),
            params: Vec::new(),
            group_queries: queries.filter_map(|&(query, place)| GroupQuery::new(query, place, grid)).collect(),
            groups,
            whole_groups_in_row: grid.global[0] / u64::from(grid.local[0]),
            local_bytes: 0,
            tracks_undefined: settings.checks.has(Kind::Uninitialized),
            shadows: Shadows::default(),
            printed: Mutex::default(),
            abandoned: AtomicBool::new(false),
            parallel: AtomicBool::new(false),
            races: race::Detector::default(),
            addresses: Addresses::new(Zone::Launch, kernel.module.target),
        };

        run.add(Root::Indirect, Space::Generic, Backing::None, 0).usage = Usage::default();
        kernel.plan.objects.iter().for_each(|&object| run.add_object(program, object));
        for (number, ((param, values), argument)) in
            source.param_values(kernel.plan.function()).zip(&launch.arguments).enumerate()
        {
            let bits = run.add_argument(number, param, argument)?;
            run.params.extend(values.iter().filter_map(|&value| kernel.plan.place(value)).zip(bits));
        }
        if kernel.makes_pointers() {
            let is_new =
                |id: &GlobalId| program.globals[*id].is_some() && !kernel.plan.objects.contains(&Object::Global(*id));
            kernel.module.globals.keys().filter(is_new).for_each(|id| run.add_object(program, Object::Global(id)));
            launch
                .indirect
                .iter()
                .try_for_each(|region| run.add_region(Root::Indirect, Space::Global, region).map(drop))?;
        }
        run.local_bytes = run.local_bytes.checked_next_multiple_of(settings.local_granule.max(1)).unwrap_or(u64::MAX);
        if run.local_bytes > MAX_LOCAL_BYTES {
            return Err(Error::Refused(format!("a work-group cannot have {} bytes of local memory", run.local_bytes)));
        }
        run.shadows = Shadows::new(run.descriptions.len());
        run.races = race::Detector::new(&run);
        Ok(run)
    }

    /// Lets go of the shadows, and drops those that are no longer needed.
    pub fn finish(self) {
        drop(self.shadows);
        for description in &self.descriptions {
            match &description.backing {
                Backing::Storage(storage, _) if self.tracks_undefined => storage.definedness().settle(),
                Backing::Storage(storage, offset) if description.usage.writes => {
                    storage.definedness().define(*offset..offset + description.size as usize)
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, root: Root, space: Space, backing: Backing, size: u64) -> &mut Description {
        let address = match &backing {
            Backing::Storage(storage, offset) => storage.address() + *offset as u64,
            Backing::None => 0,
            _ => self.addresses.take(size),
        };
        let (usage, writable) = (self.kernel.usage(root, space), space != Space::Constant);
        self.descriptions.push_mut(Description {
            root,
            space,
            backing,
            size,
            address,
            readable: true,
            writable,
            usage,
            image: None,
        })
    }

    fn add_local(&mut self, root: Root, size: u64, align: u64) {
        let (offset, size) = (self.local_bytes.next_multiple_of(align), size.min(2 * MAX_LOCAL_BYTES));
        self.local_bytes = offset + size;
        self.add(root, Space::Local, Backing::Local(offset as usize), size);
    }

    fn add_object(&mut self, program: &Program, object: Object) {
        let (kernel, root) = (self.kernel, Root::Object(object));
        match object {
            Object::Slot(slot) => {
                let backing = Backing::Private(kernel.plan.frame.private[&slot]);
                self.add(root, Space::Private, backing, kernel.plan.function().slots[slot].size);
            }
            Object::Global(id) => {
                let global = &kernel.module.globals[id];
                match &program.globals[id] {
                    Some(storage) => {
                        _ = self.add(root, global.space, Backing::Storage(Arc::clone(storage), 0), global.size)
                    }
                    None => self.add_local(root, global.size, global.align),
                }
            }
        }
    }

    fn add_region(&mut self, root: Root, space: Space, region: &Region) -> Result<&mut Description, Error> {
        if region.offset.checked_add(region.size).is_none_or(|end| end > region.storage.size()) {
            return Err(Error::Refused("an argument reaches past the end of its memory".into()));
        }
        let items = self.grid.global.iter().fold(1, |items: u64, &axis| items.saturating_mul(axis));
        region.storage.expect_use(region.size.min(items.saturating_mul(4) as usize));
        let added =
            self.add(root, space, Backing::Storage(Arc::clone(&region.storage), region.offset), region.size as u64);
        (added.readable, added.writable) = (region.readable, added.writable && region.writable);
        Ok(added)
    }

    /// Returns the bits of the values that stand for it.
    fn add_argument(&mut self, number: usize, param: &KernelParam, argument: &Argument) -> Result<Vec<u64>, Error> {
        let (root, space, next) = (Root::Param(number), param.space(), self.descriptions.len());
        let fits = |bytes: &[u8]| param.ty.size(self.kernel.module.target) == Some(bytes.len() as u64);
        let mut offset = 0;
        match (&param.ty, argument) {
            (CType::Scalar(scalar) | CType::Vector(scalar, _), Argument::Bytes(bytes)) if fits(bytes) => {
                return Ok(bytes.chunks(scalar.size() as usize).map(little_endian).collect());
            }
            (CType::Sampler, &Argument::Sampler(bits)) => return Ok(vec![bits.into()]),
            (CType::Pointer(_), Argument::Null) => return Ok(vec![0]),
            (CType::Record(_), Argument::Bytes(bytes)) if fits(bytes) => {
                let storage = Storage::new(bytes.len(), self.addresses.take(bytes.len() as u64), false)?;
                storage.write(0, bytes);
                self.add_region(root, space, &Region::whole(Arc::new(storage)))?;
            }
            (CType::Pointer(_), &Argument::Local(size)) if space == Space::Local => {
                self.add_local(root, size, LOCAL_ARGUMENT_ALIGN)
            }
            (CType::Pointer(_), Argument::Buffer(region, at)) if space != Space::Local && *at <= region.size as u64 => {
                self.add_region(root, space, region)?;
                offset = *at as i64;
            }
            (CType::Image(..), Argument::Image(region, layout)) => {
                self.add_region(root, space, region)?.image = Some(*layout)
            }
            _ => return Err(Error::Refused(format!("argument {number} does not fit `{} {}`", param.ty, param.name))),
        }
        Ok(vec![abi::pointer(next, offset)])
    }

    pub fn checks(&self, kind: Kind) -> bool {
        self.settings.checks.has(kind)
    }

    pub fn group_count(&self) -> u64 {
        self.groups.iter().product()
    }

    /// The groups that are to run.
    pub fn chosen_groups(&self) -> std::ops::Range<u64> {
        let (chosen, count) = (self.control.groups.clone().unwrap_or(0..u64::MAX), self.group_count());
        chosen.start.min(count)..chosen.end.min(count).max(chosen.start.min(count))
    }

    pub fn width(&self) -> usize {
        self.kernel.module.target.wavefront_width as usize
    }

    /// In a group of the full size.
    pub fn waves_per_group(&self) -> usize {
        (self.grid.local.iter().product::<u32>() as usize).div_ceil(self.width())
    }

    #[inline]
    pub fn group_id(&self, index: u64) -> [u64; 3] {
        let [x, y, _] = self.groups;
        if index < x {
            return [index, 0, 0];
        }
        [index % x, index / x % y, index / x / y]
    }

    /// The last group on an axis may be smaller.
    #[inline]
    pub fn group_size(&self, id: [u64; 3]) -> [u32; 3] {
        let Grid { global, local, .. } = self.grid;
        [0, 1, 2].map(|axis| (global[axis] - id[axis] * u64::from(local[axis])).min(local[axis].into()) as u32)
    }

    /// The global id of a group's work-item, which is counted with x running fastest.
    pub fn global_id(&self, group: u64, item: usize) -> [u64; 3] {
        let id = self.group_id(group);
        let local = local_id(self.group_size(id), item);
        [0, 1, 2].map(|axis| {
            self.grid.offset[axis].wrapping_add(id[axis] * u64::from(self.grid.local[axis]) + u64::from(local[axis]))
        })
    }

    /// The variant that a wavefront starts in.
    #[inline]
    pub fn first_variant(&self) -> Result<&'a Compiled, Error> {
        self.kernel.compiled(match self.tracks_undefined {
            false => Variant::Plain,
            true if self.kernel.needs_precision.load(Ordering::Relaxed) => Variant::Precise,
            true => Variant::Optimistic,
        })
    }
}

/// Along each axis. Fails if the groups are empty, too large or too many.
fn count_groups(grid: Grid) -> Result<[u64; 3], Error> {
    let product = |axes: [u64; 3]| axes.into_iter().try_fold(1, u64::checked_mul);
    if !product(grid.local.map(u64::from)).is_some_and(|size| (1..=MAX_GROUP_SIZE).contains(&size)) {
        return Err(Error::Refused(format!("a work-group cannot have the size {:?}", grid.local)));
    }
    let groups = [0, 1, 2].map(|axis| grid.global[axis].div_ceil(grid.local[axis].into()));
    if product(groups).is_none_or(|count| count >= 1 << 62) {
        return Err(Error::Refused(format!("the global size {:?} has too many work-groups", grid.global)));
    }
    Ok(groups)
}

pub fn local_id([x, y, _]: [u32; 3], item: usize) -> [u32; 3] {
    let item = item as u32;
    [item % x, item / x % y, item / x / y]
}
