//! Makes one listener of all the checks.

use crate::check::{Interest, KernelCheck};
use crate::report::{Tally, Verdict};
use crate::{CHECKS, Check, Context, LaunchCheck, Options};
use parking_lot::Mutex;
use wavegrind_analysis::Analysis;
use wavegrind_execution::{
    Afterwards, AsyncCopy, Audience, Call, Completion, Dispatch, Error, Event, Fault, Group, Listener, SiteAudience,
    UndefinedBits, Watchers,
};
use wavegrind_findings::Checks;
use wavegrind_ir::lanes_of;

/// A check's number. It has a bit among the [`Watchers`] for each [`Interest`].
#[derive(Clone, Copy)]
pub struct Seat(usize);

const SEATS: usize = 1 + CHECKS.len();
/// The last checks of the list have a second bit, after those of all the seats.
const EVERYWHERE_SEATS: usize = 4;
const _: () = assert!(SEATS + EVERYWHERE_SEATS <= u32::BITS as usize, "`Watchers` needs more bits");

impl Seat {
    /// That of a tool which listens as the checks do. It has an interest in every site, and hears of things first.
    const GUEST: Self = Self(0);

    fn of_check(index: usize) -> Self {
        Self(1 + index)
    }

    pub fn where_watched(self) -> Watchers {
        Watchers(1 << self.0)
    }

    pub fn everywhere(self) -> Watchers {
        assert!(self.0 + EVERYWHERE_SEATS >= SEATS, "such a check must come at the end of the list");
        Watchers(1 << (EVERYWHERE_SEATS + self.0))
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
                Interest::WhereWatched => Seat::of_check(index).where_watched(),
                Interest::Everywhere => Seat::of_check(index).where_watched() | Seat::of_check(index).everywhere(),
            });
            each.fold(Seat::GUEST.where_watched(), |all, one| all | one)
        }));
        Self { checks, watchers }
    }

    pub fn audience(&self, site: usize) -> SiteAudience {
        let watchers = self.watchers[site];
        SiteAudience { watchers, may_serialise: watchers.0 >> SEATS != 0 }
    }

    /// Runs a launch of the kernel under the checks that are on.
    pub fn run<'a>(
        &'a self,
        dispatch: &'a Dispatch<'a>,
        options: Options,
        guest: Option<Box<dyn LaunchCheck + 'a>>,
    ) -> Result<(Completion, Verdict<'a>), Error> {
        let enabled = options.enabled;
        let mut launch = LaunchChecks { seats: Default::default(), enabled, tally: Mutex::new(Tally::new(enabled)) };
        launch.seats[Seat::GUEST.0] = guest;
        for (index, (check, registration)) in self.checks.iter().zip(CHECKS).enumerate() {
            let seat = Seat::of_check(index);
            if registration.kinds.iter().any(|&kind| enabled.has(kind))
                && let Some(started) = check.for_launch(dispatch, options)
            {
                launch.seats[seat.0] = Some(started);
            }
        }
        let completion = dispatch.run(&launch)?;
        let mut verdict = Verdict::new(dispatch, launch.tally.into_inner());
        launch.seats.iter().flatten().for_each(|check| check.conclude(&mut verdict));
        Ok((completion, verdict))
    }
}

struct LaunchChecks<'a> {
    seats: [Option<Box<dyn LaunchCheck + 'a>>; SEATS],
    enabled: Checks,
    /// Of the listeners that have finished.
    tally: Mutex<Tally>,
}

impl Audience for LaunchChecks<'_> {
    fn listener(&self) -> Box<dyn Listener + '_> {
        let seats = self.seats.each_ref().map(|check| check.as_ref().map(|check| check.for_group()));
        let taken = seats.iter().zip(0..).fold(0, |taken, (check, seat)| taken | u32::from(check.is_some()) << seat);
        Box::new(GroupChecks {
            seats,
            taken,
            followers: Watchers::NONE,
            tally: Tally::new(self.enabled),
            total: &self.tally,
        })
    }
}

struct GroupChecks<'a> {
    seats: [Option<Box<dyn Check + 'a>>; SEATS],
    /// A bit for each seat that has a check.
    taken: u32,
    /// Those that have asked to follow groups.
    followers: Watchers,
    tally: Tally,
    total: &'a Mutex<Tally>,
}

impl GroupChecks<'_> {
    const ALL: Watchers = Watchers(u32::MAX);

    #[inline(always)]
    fn tell(&mut self, group: &Group, Watchers(bits): Watchers, mut tell: impl FnMut(&mut dyn Check, &mut Context)) {
        // Moves each `everywhere` bit down to its check's number.
        let everywhere = bits >> SEATS << (SEATS - EVERYWHERE_SEATS);
        for seat in lanes_of(((bits | everywhere) & self.taken).into()) {
            if let Some(check) = &mut self.seats[seat] {
                tell(
                    check.as_mut(),
                    &mut Context { group, tally: &mut self.tally, followers: &mut self.followers, seat: Seat(seat) },
                );
            }
        }
    }
}

impl Listener for GroupChecks<'_> {
    fn attach(&mut self, group: &Group) {
        self.tell(group, Self::ALL, |check, cx| check.attach(cx));
    }

    fn begin_group(&mut self, group: &Group) {
        self.tell(group, self.followers, |check, cx| check.begin_group(cx));
    }

    fn end_wavefront(&mut self, group: &Group) {
        self.tell(group, self.followers, |check, cx| check.end_wavefront(cx));
    }

    fn end_group(&mut self, group: &Group) {
        self.tell(group, self.followers, |check, cx| check.end_group(cx));
    }

    fn access(&mut self, group: &Group, watchers: Watchers, event: &Event) {
        self.tell(group, watchers, |check, cx| check.access(cx, event));
    }

    fn call(&mut self, group: &Group, watchers: Watchers, call: Call) {
        self.tell(group, watchers, |check, cx| check.call(cx, call));
    }

    fn copied(&mut self, group: &Group, watchers: Watchers, copy: &AsyncCopy) {
        self.tell(group, watchers, |check, cx| check.copied(cx, copy));
    }

    fn fault(&mut self, group: &Group, fault: &Fault) {
        self.tell(group, Self::ALL, |check, cx| check.fault(cx, fault));
    }

    fn undefined_bits(&mut self, group: &Group, call: Call, bits: UndefinedBits) -> Afterwards {
        let mut afterwards = Afterwards::StayUndefined;
        self.tell(group, Self::ALL, |check, cx| {
            let wish = check.undefined_bits(cx, call, bits);
            if wish != Afterwards::StayUndefined {
                afterwards = wish;
            }
        });
        afterwards
    }

    fn finish(&mut self) {
        self.seats.iter_mut().flatten().for_each(|check| check.finish());
        self.total.lock().absorb(&mut self.tally);
    }
}
