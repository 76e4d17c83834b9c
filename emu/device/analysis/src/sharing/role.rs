//! The part that an access plays in a conflict, as far as the proofs need to know.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Write,
    Read,
    AtomicWrite,
    AtomicRead,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Write, Self::Read, Self::AtomicWrite, Self::AtomicRead];

    /// The roles that it conflicts with.
    #[inline(always)]
    pub fn conflicting(self) -> Roles {
        // Two conflict if one writes, unless both are atomic.
        const CONFLICTING: [u8; 4] = [0b1111, 0b0101, 0b0011, 0b0001];
        Roles(CONFLICTING[self as usize])
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }
}

/// A bit for each role.
#[derive(Clone, Copy, Default)]
pub struct Roles(pub u8);

impl Roles {
    pub fn conflict_with(self, role: Role) -> bool {
        self.0 & role.conflicting().0 != 0
    }

    /// Whether accesses in these roles can conflict.
    pub fn have_conflict(self) -> bool {
        Role::ALL.into_iter().any(|role| self.0 >> role as u8 & 1 != 0 && self.conflict_with(role))
    }
}

impl Extend<Role> for Roles {
    fn extend<I: IntoIterator<Item = Role>>(&mut self, roles: I) {
        roles.into_iter().for_each(|role| self.0 |= 1 << role as u8);
    }
}

impl FromIterator<Role> for Roles {
    fn from_iter<I: IntoIterator<Item = Role>>(roles: I) -> Self {
        let mut all = Self::default();
        all.extend(roles);
        all
    }
}
