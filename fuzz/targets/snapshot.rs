//! Runs [`framelock_fuzz::snapshot`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| framelock_fuzz::snapshot(bytes));
