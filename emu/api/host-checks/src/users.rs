//! The commands that use a memory object or an SVM block, and `host-race` for a block that is freed under them.
//!
//! Unlike the release of a memory object, `clSVMFree` does not wait. Each command that names the block must have been
//! seen to end, or else come before the `clEnqueueSVMFree`.

use crate::clock::Clock;
use crate::process::{is_on, with_state};
use crate::{BlockFamily, Plan, Progress, Ticket};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;

/// Some that are known to have ended are left out.
#[derive(Default)]
pub struct Users(Mutex<Vec<User>>);

struct User {
    plan: Arc<Plan>,
    progress: Arc<Progress>,
    in_order_queue: Option<u64>,
}

impl Users {
    pub fn add(&self, ticket: &Ticket) {
        let user = User { plan: ticket.plan(), progress: ticket.progress(), in_order_queue: ticket.in_order_queue() };
        with_state(|state| {
            let mut users = self.users();
            // A command ends after those before it in its queue, and so stands for them.
            users.pop_if(|last| last.in_order_queue.is_some() && last.in_order_queue == user.in_order_queue);
            if users.len() == users.capacity() {
                users.retain(|user| !user.progress.is_known_to(&state.host));
                let kept = users.len();
                users.reserve(kept);
            }
            users.push(user);
        });
    }

    /// The host is about to learn that they have all ended.
    pub fn observe_end(&self) {
        if is_on() {
            let ended = with_state(|_| Vec::from_iter(self.users().iter().map(|user| user.progress.clone())));
            ended.iter().for_each(|progress| progress.observe_end());
        }
    }

    /// For a free by the host itself.
    pub fn check_free(&self, family: BlockFamily, origin: impl FnOnce() -> Origin) {
        if is_on() {
            with_state(|state| self.check(family, origin, &state.host));
        }
    }

    /// For a command that frees the block, once it has started.
    pub fn check_queued_free(&self, ticket: &Ticket) {
        with_state(|_| self.check(BlockFamily::Svm, || ticket.plan().origin.clone(), ticket.clock()));
    }

    /// Only under the checks' lock, so that no fork finds it held.
    fn users(&self) -> MutexGuard<'_, Vec<User>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check(&self, family: BlockFamily, origin: impl FnOnce() -> Origin, clock: &Clock) {
        let users = self.users();
        let Some(User { plan, .. }) = users.iter().rfind(|user| !user.progress.is_known_to(clock)) else { return };
        let origin = origin();
        let name = plan.name();
        let (block, help) = match family {
            BlockFamily::Svm => {
                ("an SVM block", "first wait for that command, or put clEnqueueSVMFree behind it in its queue")
            }
            BlockFamily::Usm => (origin.api.a_block, origin.api.wait_before_free),
        };
        let message = format!("{} frees {block} that {name} may still be using", origin.call);
        let finding = Finding {
            kernel: plan.kernel(),
            notes: vec![origin.api.free_does_not_wait.into()],
            help: Some(help.into()),
            ..Finding::new(Kind::HostRace, Severity::Error, message)
        };
        origin.report(finding, Some(plan.origin.related(format!("{name} is enqueued"))));
    }
}
