//! Checksums over rapier's worlds, which must also be the same after a clone or a restore.

macro_rules! dimension {
    ($module:ident, $pinned:literal) => {
        #[path = "."]
        pub(crate) mod $module {
            #[allow(clippy::duplicate_mod, reason = "one source for rapier's two crates")]
            mod rigid_bodies;

            use framelock_toolkit::$module as physics;

            use crate::checksum::Checksum;

            pub(crate) fn check() -> Result<(), String> {
                let mut sum = Checksum::new();
                let (mut totals, mut nans) = ([0; 4], 0);
                for seed in (0..8).filter(|&it| !rigid_bodies::has_soft_body(it)) {
                    let it = rigid_bodies::run(seed, 300, &mut sum)?;
                    let counts = [it.sleeping, it.joints, it.swept, it.events];
                    totals = std::array::from_fn(|index| totals[index] + counts[index]);
                    nans += it.nans;
                }
                if totals.contains(&0) {
                    return Err(format!("the worlds leave something out: {totals:?}"));
                }
                if physics::rapier::math::DIM == 3 && nans == 0 {
                    return Err("none of the 3D worlds has a NaN".into());
                }
                sum.expect($pinned, stringify!($module))
            }

            #[test]
            #[ignore = "it takes minutes without optimization; `.ci/physics` runs it"]
            fn many_worlds_are_the_same_after_a_clone_or_a_restore_at_any_frame() {
                let seeds = std::env::var("SEEDS").map_or(100, |seeds| seeds.parse().unwrap());
                let failures = (0..seeds).filter_map(|seed| {
                    let run = std::panic::catch_unwind(|| {
                        rigid_bodies::run(seed, 450, &mut Checksum::new())
                    });
                    run.unwrap_or_else(|_| Err(format!("seed {seed} panics"))).err()
                });
                assert_eq!(failures.collect::<Vec<_>>(), [""; 0]);
            }
        }
    };
}

dimension!(physics2d, 0xf1a8_e28c_3190_4463);
dimension!(physics3d, 0x586c_d0ce_ea24_9e47);
