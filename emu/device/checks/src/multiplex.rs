//! Makes one listener of all the checks.

use crate::check::{Interest, KernelCheck};
use crate::report::{Tally, Verdict};
use crate::{CHECKS, Check, CheckOptions, Context, LaunchCheck};
use parking_lot::Mutex;
use wavegrind_analysis::Analysis;
use wavegrind_execution::{
    AsyncCopy, Call, Completion, Dispatch, Error, Event, Fault, Group, Listener, ListenerFactory, SiteWatchers,
    StoredBits, UndefinedBits, Watchers,
};
use wavegrind_findings::Checks;
use wavegrind_ir::lanes_of;

/// A check's number. It has a bit among the [`Watchers`] for each [`Interest`].
#[derive(Clone, Copy)]
pub struct CheckId(usize);

const CHECK_IDS: usize = 1 + CHECKS.len();
/// The last checks of the list have a second bit, after the first bits of all the checks.
const EVERYWHERE_IDS: usize = 4;
const _: () = assert!(CHECK_IDS + EVERYWHERE_IDS <= u32::BITS as usize, "`Watchers` needs more bits");

impl CheckId {
    /// That of a tool which listens as the checks do. It has an interest in every site, and hears of things first.
    const OBSERVER: Self = Self(0);

    fn of_check(index: usize) -> Self {
        Self(1 + index)
    }

    pub fn where_watched(self) -> Watchers {
        Watchers(1 << self.0)
    }

    pub fn everywhere(self) -> Watchers {
        assert!(self.0 + EVERYWHERE_IDS >= CHECK_IDS, "such a check must come at the end of the list");
        Watchers(1 << (EVERYWHERE_IDS + self.0))
    }
}

/// All the checks, made ready for one kernel.
pub struct KernelChecks {
    checks: Vec<Box<dyn KernelCheck>>,
    /// By site.
    watchers: Vec<Watchers>,
}

impl KernelChecks {
    pub fn new(analysis: &Analysis) -> Self {
        let checks = Vec::from_iter(CHECKS.iter().map(|check| (check.for_kernel)(analysis)));
        let watchers = Vec::from_iter(analysis.prepared.sites.iter().zip(0..).map(|(site, number)| {
            let op = site.inst.as_ref().map(|inst| &inst.op);
            let each = checks.iter().enumerate().map(|(index, check)| match check.interest(number, op) {
                Interest::None => Watchers::NONE,
                Interest::WhereWatched => CheckId::of_check(index).where_watched(),
                Interest::Everywhere => {
                    CheckId::of_check(index).where_watched() | CheckId::of_check(index).everywhere()
                }
            });
            each.fold(CheckId::OBSERVER.where_watched(), |all, one| all | one)
        }));
        Self { checks, watchers }
    }

    pub fn site_watchers(&self, site: usize) -> SiteWatchers {
        let watchers = self.watchers[site];
        SiteWatchers { watchers, may_serialise: watchers.0 >> CHECK_IDS != 0 }
    }

    /// Runs a launch of the kernel under the checks that are on.
    pub fn run<'a>(
        &'a self,
        dispatch: &'a Dispatch<'a>,
        options: CheckOptions,
        observer: Option<Box<dyn LaunchCheck + 'a>>,
    ) -> Result<(Completion, Verdict<'a>), Error> {
        let enabled = options.enabled;
        let mut launch = LaunchChecks { checks: Default::default(), enabled, tally: Mutex::new(Tally::new(enabled)) };
        launch.checks[CheckId::OBSERVER.0] = observer;
        for (index, (check, registration)) in self.checks.iter().zip(CHECKS).enumerate() {
            let id = CheckId::of_check(index);
            if registration.kinds.iter().any(|&kind| enabled.has(kind))
                && let Some(started) = check.for_launch(dispatch, options)
            {
                launch.checks[id.0] = Some(started);
            }
        }
        let completion = dispatch.run(&launch)?;
        let mut verdict = Verdict::new(dispatch, launch.tally.into_inner());
        launch.checks.iter().flatten().for_each(|check| check.conclude(&mut verdict));
        Ok((completion, verdict))
    }
}

struct LaunchChecks<'a> {
    checks: [Option<Box<dyn LaunchCheck + 'a>>; CHECK_IDS],
    enabled: Checks,
    /// Of the listeners that have finished.
    tally: Mutex<Tally>,
}

impl ListenerFactory for LaunchChecks<'_> {
    fn listener(&self) -> Box<dyn Listener + '_> {
        let checks = self.checks.each_ref().map(|check| check.as_ref().map(|check| check.for_group()));
        let present = checks.iter().zip(0..).fold(0, |present, (check, id)| present | u32::from(check.is_some()) << id);
        Box::new(GroupChecks {
            checks,
            present,
            group_followers: Watchers::NONE,
            tally: Tally::new(self.enabled),
            total: &self.tally,
        })
    }
}

struct GroupChecks<'a> {
    checks: [Option<Box<dyn Check + 'a>>; CHECK_IDS],
    /// A bit for each [`CheckId`] whose check takes part in this launch.
    present: u32,
    /// Those that have asked to follow groups.
    group_followers: Watchers,
    tally: Tally,
    total: &'a Mutex<Tally>,
}

impl GroupChecks<'_> {
    const ALL: Watchers = Watchers(u32::MAX);

    #[inline(always)]
    fn notify(
        &mut self,
        group: &Group,
        Watchers(bits): Watchers,
        mut notify: impl FnMut(&mut dyn Check, &mut Context),
    ) {
        // Moves each `everywhere` bit down to its check's number.
        let everywhere = bits >> CHECK_IDS << (CHECK_IDS - EVERYWHERE_IDS);
        for id in lanes_of(((bits | everywhere) & self.present).into()) {
            if let Some(check) = &mut self.checks[id] {
                notify(
                    check.as_mut(),
                    &mut Context {
                        group,
                        tally: &mut self.tally,
                        group_followers: &mut self.group_followers,
                        id: CheckId(id),
                    },
                );
            }
        }
    }
}

impl Listener for GroupChecks<'_> {
    fn attach(&mut self, group: &Group) {
        self.notify(group, Self::ALL, |check, cx| check.attach(cx));
    }

    fn begin_group(&mut self, group: &Group) {
        self.notify(group, self.group_followers, |check, cx| check.begin_group(cx));
    }

    fn end_wavefront(&mut self, group: &Group) {
        self.notify(group, self.group_followers, |check, cx| check.end_wavefront(cx));
    }

    fn end_group(&mut self, group: &Group) {
        self.notify(group, self.group_followers, |check, cx| check.end_group(cx));
    }

    fn access(&mut self, group: &Group, watchers: Watchers, event: &Event) {
        self.notify(group, watchers, |check, cx| check.access(cx, event));
    }

    fn call(&mut self, group: &Group, watchers: Watchers, call: Call) {
        self.notify(group, watchers, |check, cx| check.call(cx, call));
    }

    fn copied(&mut self, group: &Group, watchers: Watchers, copy: &AsyncCopy) {
        self.notify(group, watchers, |check, cx| check.copied(cx, copy));
    }

    fn fault(&mut self, group: &Group, fault: &Fault) {
        self.notify(group, Self::ALL, |check, cx| check.fault(cx, fault));
    }

    fn undefined_bits(&mut self, group: &Group, call: Call, bits: UndefinedBits) -> StoredBits {
        let mut stored_bits = StoredBits::StayUndefined;
        self.notify(group, Self::ALL, |check, cx| {
            let wish = check.undefined_bits(cx, call, bits);
            if wish != StoredBits::StayUndefined {
                stored_bits = wish;
            }
        });
        stored_bits
    }

    fn finish(&mut self) {
        self.checks.iter_mut().flatten().for_each(|check| check.finish());
        self.total.lock().absorb(&mut self.tally);
    }
}
