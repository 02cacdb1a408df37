//! The names that the operator has kicked or muted. They hold for the whole match.

use std::collections::BTreeSet;

use framelock_protocol::log::Memo;

/// Names of each kind. One more is refused.
const MAX_NAMES: usize = 4096;

#[derive(Default)]
pub(in crate::room) struct Sanctions {
    kicked: BTreeSet<String>,
    muted: BTreeSet<String>,
}

impl Sanctions {
    pub(in crate::room) fn is_kicked(&self, name: &str) -> bool {
        self.kicked.contains(name)
    }

    pub(in crate::room) fn is_muted(&self, name: &str) -> bool {
        self.muted.contains(name)
    }

    /// False for a kick or a mute that would be one too many.
    pub(in crate::room) fn has_room_for(&self, memo: &Memo) -> bool {
        match memo {
            Memo::Kicked(_) => self.kicked.len() < MAX_NAMES,
            Memo::Muted(_, true) => self.muted.len() < MAX_NAMES,
            _ => true,
        }
    }

    pub(super) fn apply(&mut self, memo: &Memo) {
        match memo {
            _ if !self.has_room_for(memo) => {}
            Memo::Kicked(name) => _ = self.kicked.insert(name.clone()),
            Memo::Muted(name, true) => _ = self.muted.insert(name.clone()),
            Memo::Muted(name, false) => _ = self.muted.remove(name),
            _ => {}
        }
    }

    /// What a new log must hold of those that came before it.
    pub(in crate::room) fn memos(&self) -> Vec<Memo> {
        let muted = self.muted.iter().map(|name| Memo::Muted(name.clone(), true));
        self.kicked.iter().cloned().map(Memo::Kicked).chain(muted).collect()
    }
}
