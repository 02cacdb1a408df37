//! Runs [`framelock_fuzz::packets`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| framelock_fuzz::packets(bytes));
