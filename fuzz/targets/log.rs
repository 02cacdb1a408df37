//! Runs [`framelock_fuzz::log`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| framelock_fuzz::log(bytes));
