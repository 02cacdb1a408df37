//! Fetching a match's file from a relay.

use std::time::Duration;

use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::live::{MIN_COPIES, Uplink};
use framelock_protocol::message::{Close, ToClient, ToRelay};
use framelock_protocol::token::Token;
use framelock_protocol::{Malformed, Time, check_name, log};

use crate::session::{Connector, MAX_DATAGRAMS, Received};
use crate::transport::Transport;
use crate::{Ending, InvalidValue, MatchId};

/// How long a silent relay is tried.
const TIMEOUT: Duration = Duration::from_secs(10);
/// The relay echoes these, so that a slow link or disk does not look like a lost link.
const PING_INTERVAL: Duration = Duration::from_millis(250);
/// The largest file that is taken.
const MAX_SIZE: u64 = 2 << 30;

/// A download in progress. Poll it every few milliseconds.
///
/// A match that is still being played comes as far as it has got.
pub struct Download {
    connector: Connector,
    room: String,
    match_id: Option<MatchId>,
    token: Option<Token>,
    file: Vec<u8>,
    size: Option<u64>,
    /// On the awake clock.
    progress_at: Time,
    pinged_at: Time,
}

impl Download {
    /// Asks for a match of `room`: the one with this id, or else the latest.
    pub fn new(
        transport: impl Transport + 'static,
        room: &str,
        match_id: Option<MatchId>,
    ) -> Result<Self, InvalidValue> {
        check_name("the room's name", room)?;
        let connector = Connector::new(Box::new(transport), room, TIMEOUT);
        Ok(Self {
            connector,
            room: room.to_owned(),
            match_id,
            token: None,
            file: Vec::new(),
            size: None,
            progress_at: Time::ZERO,
            pinged_at: Time::ZERO,
        })
    }

    /// For a relay that has keys: a token for that room, or an admin's.
    pub fn token(mut self, token: impl AsRef<str>) -> Result<Self, InvalidValue> {
        let token = Token(token.as_ref().trim().to_owned());
        self.connector.pin_key(token.claims()?.relay_key()?);
        Ok(Self { token: Some(token), ..self })
    }

    /// The bytes received, and the size of the file once it is known.
    pub fn progress(&self) -> (u64, Option<u64>) {
        (self.file.len() as u64, self.size)
    }

    /// Moves the download along, and returns the file once it is whole.
    pub fn poll(&mut self) -> Result<Option<Vec<u8>>, Ending> {
        let now = self.connector.now();
        self.connector.begin_update(now);
        let mut plaintext = [0; MAX_DATAGRAM];
        for _ in 0..MAX_DATAGRAMS {
            match self.connector.receive(now, &mut plaintext)? {
                Some(Received::Connected) => self.send_request(),
                Some(_) => {}
                None => break,
            }
        }
        while let Some(message) = self.connector.next_message()? {
            let ToClient::File { size: size @ ..=MAX_SIZE, bytes } = message else {
                return Err(Malformed("the answer is not a file of at most 2 GiB").into());
            };
            if !bytes.is_empty() {
                self.progress_at = self.connector.awake();
                self.connector.handle_admission();
            }
            self.file.extend(bytes);
            self.size = Some(size);
            if self.file.len() as u64 >= size {
                self.connector.hang_up(&Close::Done);
                return Ok(Some(std::mem::take(&mut self.file)));
            }
        }
        if self.connector.awake().since(self.progress_at) >= TIMEOUT {
            return Err(Ending::Unreachable(TIMEOUT));
        }
        self.connector.keep_connected(now)?;
        self.connector.flush(now);
        if now.since(self.pinged_at) >= PING_INTERVAL {
            self.pinged_at = now;
            let mut keepalive = Vec::new();
            Uplink { copies: MIN_COPIES, ..Uplink::default() }.encode(&mut keepalive);
            self.connector.send_live(&keepalive);
        }
        Ok(None)
    }

    /// Asks for the rest on a new link. By now the room's latest match may be another one.
    fn send_request(&mut self) {
        match log::read_header(&self.file) {
            Ok((header, _)) => self.match_id = Some(header.match_id),
            Err(_) => self.file.clear(),
        }
        let (room, match_id, from) = (self.room.clone(), self.match_id, self.file.len() as u64);
        let (token, features) = (self.token.clone(), self.connector.features());
        self.connector.send_message(&ToRelay::Fetch { room, match_id, from, token, features });
    }
}
