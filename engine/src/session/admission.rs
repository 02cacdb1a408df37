//! What the relay has agreed to on the present link: the exchange of a join and a welcome.

use framelock_protocol::Features;
use framelock_protocol::join::{Epoch, Welcome};

#[derive(Default)]
pub(super) struct Admission {
    /// Whether the relay has answered the present link's join.
    is_welcome: bool,
    /// That of the last welcome, on any link.
    epoch: Epoch,
    features: Features,
    welcomes: u32,
}

impl Admission {
    pub(super) fn is_welcome(&self) -> bool {
        self.is_welcome
    }

    pub(super) fn was_ever_welcome(&self) -> bool {
        self.welcomes > 0
    }

    pub(super) fn reconnects(&self) -> u32 {
        self.welcomes.saturating_sub(1)
    }

    pub(super) fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Whether the relay named this feature in its last welcome.
    pub(super) fn has(&self, feature: Features) -> bool {
        self.features.has(feature)
    }

    /// The link was dropped or replaced, and what was agreed on it no longer holds.
    pub(super) fn handle_link_change(&mut self) {
        self.is_welcome = false;
    }

    /// True if the epoch has changed: the relay has restarted since the last welcome.
    pub(super) fn handle_welcome(&mut self, welcome: &Welcome) -> bool {
        (self.is_welcome, self.features) = (true, welcome.extension.features);
        self.welcomes += 1;
        std::mem::replace(&mut self.epoch, welcome.epoch) != welcome.epoch
    }
}
