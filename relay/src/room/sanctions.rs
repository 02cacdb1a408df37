//! The names that the operator has kicked or muted. They hold for the whole match.

use std::collections::BTreeSet;

use framelock_protocol::log::Memo;

/// Names of each kind. One more is refused.
const MAX_NAMES: usize = 4096;

#[derive(Default)]
pub(super) struct Sanctions {
    pub(super) kicked: BTreeSet<String>,
    pub(super) muted: BTreeSet<String>,
}

impl Sanctions {
    /// Takes in a kick or a mute. False if there are too many, or it is neither.
    pub(super) fn apply(&mut self, memo: &Memo) -> bool {
        match memo {
            Memo::Kicked(name) if self.kicked.len() < MAX_NAMES => self.kicked.insert(name.clone()),
            Memo::Muted(name, true) if self.muted.len() < MAX_NAMES => {
                self.muted.insert(name.clone())
            }
            Memo::Muted(name, false) => self.muted.remove(name),
            _ => return false,
        };
        true
    }

    pub(super) fn memos(&self) -> impl Iterator<Item = Memo> {
        let muted = self.muted.iter().map(|name| Memo::Muted(name.clone(), true));
        self.kicked.iter().cloned().map(Memo::Kicked).chain(muted)
    }
}
