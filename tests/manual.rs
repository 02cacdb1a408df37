//! Makes the Rust examples of the README and `docs/` into doctests.
#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}
#[doc = include_str!("../docs/writing-a-game.md")]
mod writing_a_game {}
#[doc = include_str!("../docs/client.md")]
mod client {}
#[doc = include_str!("../docs/networks.md")]
mod networks {}
#[doc = include_str!("../docs/math.md")]
mod math {}
#[doc = include_str!("../docs/hit-rewind.md")]
mod hit_rewind {}
#[doc = include_str!("../docs/recovery.md")]
mod recovery {}
#[doc = include_str!("../docs/testing.md")]
mod testing {}
#[doc = include_str!("../docs/seats.md")]
mod seats {}
#[doc = include_str!("../docs/patches.md")]
mod patches {}
#[doc = include_str!("../docs/toolkit.md")]
mod toolkit {}
#[doc = include_str!("../docs/navigation.md")]
mod navigation {}
#[doc = include_str!("../docs/building-a-moba.md")]
mod building_a_moba {}
