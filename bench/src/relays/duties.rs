//! The least that encryption and a log can add to the floor: one AES-GCM call for each datagram,
//! one append for each frame, and a sync each second. The bytes mean nothing.

use std::fs::File;
use std::hint::black_box;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::SEAL_OVERHEAD;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

const TAG: usize = 16;
/// A frame of ten changed inputs, as the log has it.
const RECORD: [u8; 44] = [0; 44];

pub(super) struct Duties {
    /// For each client, one each way.
    keys: Vec<[LessSafeKey; 2]>,
    logs: Arc<[File]>,
    plaintext: [u8; MAX_DATAGRAM],
}

impl Duties {
    pub(super) fn new(rooms: usize, seats: usize) -> Result<Self> {
        let key = || {
            UnboundKey::new(&AES_256_GCM, &[7; 32]).map(LessSafeKey::new).map_err(|it| anyhow!(it))
        };
        let keys = (0..rooms * seats).map(|_| Ok([key()?, key()?])).collect::<Result<_>>()?;
        let logs: Arc<[File]> =
            (0..rooms).map(|room| File::create(room.to_string())).collect::<io::Result<_>>()?;
        let synced = Arc::clone(&logs);
        thread::spawn(move || {
            while synced.iter().try_for_each(File::sync_data).is_ok() {
                thread::sleep(Duration::from_secs(1));
            }
        });
        Ok(Self { keys, logs, plaintext: [0; MAX_DATAGRAM] })
    }

    /// The tag is wrong, which shows only after all the work.
    pub(super) fn open(&mut self, client: usize, datagram: &[u8]) {
        let sealed = &datagram[SEAL_OVERHEAD - TAG..];
        let plaintext = &mut self.plaintext[..sealed.len()];
        plaintext.copy_from_slice(sealed);
        black_box(self.keys[client][0].open_in_place(nonce(), Aad::empty(), plaintext).is_ok());
    }

    pub(super) fn seal(&self, client: usize, datagram: &mut [u8]) {
        let plaintext = &mut datagram[SEAL_OVERHEAD..];
        black_box(
            self.keys[client][1]
                .seal_in_place_separate_tag(nonce(), Aad::empty(), plaintext)
                .is_ok(),
        );
    }

    pub(super) fn log(&self, room: usize) {
        (&self.logs[room]).write_all(&RECORD).expect("the disk takes the floor's log");
    }
}

fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}
